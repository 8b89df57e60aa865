/* Some programs ask for the presets by the name of PAPI's file. */
#include "papi.h"
