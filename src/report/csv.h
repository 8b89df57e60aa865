/* Text as a CSV field. */
#pragma once

#include <stdio.h>

/* Quoted where it must be, and never something that a spreadsheet would run as a formula. */
void csv_write_text(const char *text, FILE *out);
