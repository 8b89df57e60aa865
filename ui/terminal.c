#include "ui/terminal.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/time.h>
#include <termios.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "ui/widgets/keys.h"

enum { ESCAPE_DELAY_MS = 25 };

/* The program has handlers of its own for SIGABRT and SIGBUS. */
static const int fatal_signals[] = {SIGSEGV, SIGILL, SIGFPE};

/* A signal handler can be given nothing, and may not call ncurses. */
static struct {
    volatile sig_atomic_t armed, impatient;
    struct termios modes;
    char sequence[256];
    struct sigaction previous[COUNT_OF(fatal_signals)];
} rescue;

void terminal_rescue(void)
{
    if (!rescue.armed)
        return;
    tcsetattr(STDOUT_FILENO, TCSANOW, &rescue.modes);
    ssize_t written = write(STDOUT_FILENO, rescue.sequence, strlen(rescue.sequence));
    (void)written;
    rescue.armed = 0; /* last, or another thread could end the process before this is done */
}

static void on_fatal_signal(int signal)
{
    terminal_rescue();
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &rescue.previous[i], NULL);
    raise(signal);
}

/* A write to a stalled terminal would block for good, with the signal to end waiting behind it. */
static void on_stall(int signal)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    int saved_errno = errno;
    sigset_t pending;
    (void)signal;
    sigpending(&pending);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        rescue.impatient |= sigismember(&pending, endings[i]);
    if (rescue.impatient) {
        tcsetattr(STDOUT_FILENO, TCSANOW, &rescue.modes);
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    }
    errno = saved_errno;
}

static void watch_for_stall(bool on)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{on, 0}, {on, 0}}, NULL);
}

void terminal_show(void)
{
    watch_for_stall(true);
    refresh();
    watch_for_stall(false);
}

void terminal_stop_waiting(void)
{
    rescue.impatient = 1;
}

static void arm_rescue(void)
{
    static const char *const capabilities[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    text_copy(rescue.sequence, sizeof rescue.sequence, has_mouse() ? "\033[?1006;1000l" : "");
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
        const char *sequence = tigetstr(capabilities[i]);
        if (sequence && !strstr(sequence, "$<"))
            text_append(rescue.sequence, sizeof rescue.sequence, "%s", sequence);
    }
    rescue.armed = 1;
    atexit(terminal_rescue); /* libraries call exit() when memory runs out */

    struct sigaction action = {.sa_handler = on_fatal_signal};
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, &rescue.previous[i]);
}

bool terminal_is_available(void)
{
    const char *name = getenv("TERM");
    if (!isatty(STDOUT_FILENO) || (name && text_equal(name, "dumb")))
        return false;
    if (isatty(STDIN_FILENO))
        return true;
    AUTO_CLOSE int keyboard = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    return keyboard >= 0;
}

/* Never runs, as the signal is blocked and read. Where ncurses finds no handler, it ignores SIGTSTP
 * during each refresh, and so drops a Ctrl-Z that is waiting to be read. */
static void on_suspend(int signal)
{
    (void)signal;
}

bool terminal_open(struct terminal *terminal, struct error *error)
{
    const char *name = getenv("TERM");
    terminal->input = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!terminal->input || tcgetattr(STDOUT_FILENO, &rescue.modes) != 0)
        return fail_system(error, "cannot open the terminal");
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = on_suspend}, NULL);
    terminal->screen = newterm(NULL, stdout, terminal->input);
    /* A new terminal's name is often unknown on the server that it logs in to. */
    if (!terminal->screen)
        terminal->screen = newterm(name && strstr(name, "xterm") ? "xterm-256color" : "vt100",
                                   stdout, terminal->input);
    if (!terminal->screen) {
        error_set(error, false, 0, "the terminal type '%s' is unknown here", name ? name : "");
        return fail_fix(error, "install the terminfo database, or use --stdio");
    }
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_stall}, NULL);
    watch_for_stall(true); /* until the first terminal_show() */
    /* Until its first endwin(), ncurses makes a write() for every move of the cursor. */
    endwin();
    refresh();
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, true);
    keys_open();
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    leaveok(stdscr, true);
    typeahead(-1);
    mouseinterval(0);
    mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    arm_rescue();
    return true;
}

void terminal_close(struct terminal *terminal)
{
    if (terminal->screen) {
        watch_for_stall(true);
        endwin();
        watch_for_stall(false);
        delscreen(terminal->screen);
        rescue.armed = 0;
    }
    if (terminal->input && terminal->input != stdin)
        fclose(terminal->input);
}

void terminal_resize(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, true);
}

void terminal_suspend(void)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    endwin();
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    terminal_resize();
}
