#include "fuzz.h"

#include "base/text.h"
#include "session/config.h"

FUZZ
{
    AUTO_CLOSE int file = fuzz_file(data, size);
    CLEANUP(config_free) struct config config = {0};
    struct error error;
    char path[32];
    text_format(path, sizeof path, "/proc/self/fd/%d", file);
    if (config_load(&config, path, &error))
        free(config_expand(&config, "default,memory"));
    return 0;
}
