/* Errors and notes on standard error, and the signals that end a run. */
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"

static void print_line(const char *prefix, const char *text)
{
    AUTO_FREE char *safe = text_escape(text, TEXT_PRINTABLE);
    fprintf(stderr, "%s%s\n", prefix, safe);
}

int print_error(const struct error *error)
{
    print_line("pmutop: ", error->cause);
    if (error->fix[0])
        print_line("        ", error->fix);
    return error->usage ? STATUS_USAGE : STATUS_FAILED;
}

void print_notes(const struct notes *notes)
{
    ARRAY_EACH(note, notes->list)
        print_line("pmutop: note: ", note->text);
}

static void add_unless_ignored(sigset_t *set, int signal)
{
    struct sigaction action;
    if (sigaction(signal, NULL, &action) != 0 || action.sa_handler != SIG_IGN)
        sigaddset(set, signal);
}

int catch_signals(bool interactive)
{
    /* Blocked, rather than ignored, so that a launched command does not inherit it. With SIGPIPE
     * and SIGXFSZ blocked, the write fails and says why. */
    static const int always[] = {SIGINT, SIGTERM, SIGPIPE, SIGXFSZ};
    static const int on_screen[] = {SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(always); i++)
        sigaddset(&set, always[i]);
    add_unless_ignored(&set, SIGHUP); /* under nohup */
    for (size_t i = 0; interactive && i < COUNT_OF(on_screen); i++)
        sigaddset(&set, on_screen[i]);
    signal(SIGCHLD, SIG_DFL); /* an ignored one would take the command's status from us */
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

void catch_one_more_signal(int signals, int signal)
{
    sigset_t set;
    sigprocmask(SIG_BLOCK, NULL, &set);
    sigaddset(&set, signal);
    sigprocmask(SIG_BLOCK, &set, NULL);
    signalfd(signals, &set, 0);
}

int take_ending_signal(int signals)
{
    struct signalfd_siginfo signal;
    if (read(signals, &signal, sizeof signal) != sizeof signal || signal.ssi_signo == SIGPIPE ||
        signal.ssi_signo == SIGXFSZ)
        return 0;
    return (int)signal.ssi_signo;
}
