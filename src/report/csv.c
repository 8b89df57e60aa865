#include "report/csv.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

void csv_write_text(const char *text, FILE *out)
{
    AUTO_FREE char *safe = text_escape(text, TEXT_PRINTABLE);
    const char *start = safe + strspn(safe, " ");
    bool quoted = strpbrk(safe, ",\";") != NULL;
    fputs(quoted ? "\"" : "", out);
    if (*start && strchr("=+-@", *start))
        fputc('\'', out);
    for (const char *at = safe; *at; at++) {
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
    }
    fputs(quoted ? "\"" : "", out);
}
