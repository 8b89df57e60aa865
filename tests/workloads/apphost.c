/* Writes the files that .NET does if DOTNET_PerfMapEnabled is set: apphost SECONDS [COMMAND...]
 *
 * Prints its id, runs made code for that much CPU time, and then runs the command as its child.
 * With OLD in its environment the maps go to /tmp whatever it is told, as before .NET 8. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "made_code.h"
#include "work.h"

static void nothing(void)
{
}

static FILE *write_file(const char *format, const char *folder, const char *text)
{
    char path[256];
    snprintf(path, sizeof path, format, folder, getpid());
    FILE *file = fopen(path, "w+");
    if (!file || fputs(text, file) < 0 || fflush(file) != 0)
        exit(1);
    return file;
}

static void write_files(void)
{
    const char *chosen = getenv("DOTNET_PerfMapJitDumpPath");
    const char *folder = chosen ? chosen : "/tmp";
    FILE *dump = write_file("%s/jit-%d.dump", folder, "");
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
        exit(1);
    fclose(dump);
    folder = getenv("OLD") ? "/tmp" : folder;
    fclose(write_file("%s/perf-%d.map", folder, "70000000 1000 managed\n"));
    fclose(write_file("%s/perfinfo-%d.map", folder, ""));
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    char *page = make_code((void *)0x70000000);
    if (getenv("DOTNET_PerfMapEnabled"))
        write_files();
    printf("%d\n", getpid());
    fflush(stdout);
    double end = seconds_on(CLOCK_PROCESS_CPUTIME_ID) + strtod(argv[1], NULL);
    while (seconds_on(CLOCK_PROCESS_CPUTIME_ID) < end)
        ((made_function *)page)(1000000, nothing);
    if (argc > 2 && !fork())
        return execvp(argv[2], argv + 2);
    wait(NULL);
    return 0;
}
