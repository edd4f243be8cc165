/* Starts a program with libweft_blas.so preloaded, and stays to see whether it was used. */
#include "commands.h"
#include "message.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* As in a shell. */
enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127, EXIT_BY_SIGNAL = 128 };

/* It lies beside the libweft that this process has loaded. */
static bool find_overlay(char path[PATH_MAX]) {
    Dl_info libweft;
    char loaded[PATH_MAX];
    if (!dladdr(weft_version(), &libweft) || !realpath(libweft.dli_fname, loaded))
        return COMPLAIN("cannot tell where libweft.so is");
    snprintf(path, PATH_MAX, "%.*s/libweft_blas.so", (int)(strrchr(loaded, '/') - loaded), loaded);
    if (access(path, R_OK) != 0)
        return COMPLAIN("cannot read %s: %s", path, strerror(errno));
    return !strpbrk(path, " :") ||
           COMPLAIN("the loader cannot preload %s, because its path has a space or a colon", path);
}

static bool add_to_preloads(const char *path) {
    const char *others = getenv("LD_PRELOAD");
    char *list;
    if (asprintf(&list, "%s%s%s", path, others ? ":" : "", others ? others : "") < 0)
        return COMPLAIN("there is no memory");
    const bool added = setenv("LD_PRELOAD", list, true) == 0;
    free(list);
    return added || COMPLAIN("there is no memory");
}

/* An empty file, to which each process appends at its first call. Unlike a pipe, it also reaches
 * descendants that were started with their descriptors closed. Returns a descriptor, or -1. */
static int offer_receipt(char path[PATH_MAX]) {
    const char *folder = getenv("TMPDIR");
    snprintf(path, PATH_MAX, "%s/weft-run-XXXXXX", folder && *folder == '/' ? folder : "/tmp");
    const int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        print_complaint("cannot check that calls reach weft: %s: %s", path, strerror(errno));
    else
        setenv("WEFT_RUN_RECEIPT", path, true);
    return file;
}

static int spawn(char *const *words, const sigset_t *blocked, pid_t *child) {
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const int error = posix_spawnp(child, words[0], NULL, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* Returns the error of starting the program, or 0 once it has ended. Signals that a process sends
 * here are passed on; the terminal's reach the program by themselves. */
static int run_to_its_end(char *const *words, int *ending) {
    static const int watched[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t awaited, before;
    sigemptyset(&awaited);
    for (size_t i = 0; i < sizeof watched / sizeof *watched; i++)
        sigaddset(&awaited, watched[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, &before);

    pid_t child;
    const int error = spawn(words, &before, &child);
    while (!error && waitpid(child, ending, WNOHANG) == 0) {
        siginfo_t sent;
        const int number = sigwaitinfo(&awaited, &sent);
        /* A terminal that hangs up tells only the session's leader, which may be this process. */
        if (number > 0 && number != SIGCHLD && (sent.si_code != SI_KERNEL || number == SIGHUP))
            kill(child, number);
    }
    return error;
}

/* A shell that runs a loop stops it only if the command died of the interrupt. */
_Noreturn static void end_likewise(int ending) {
    if (WIFEXITED(ending))
        exit(WEXITSTATUS(ending));
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(ending));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* the program's dump must not be overwritten */
    signal(WTERMSIG(ending), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(WTERMSIG(ending));
    exit(EXIT_BY_SIGNAL + WTERMSIG(ending));
}

bool run_program(const arguments *given) {
    char overlay[PATH_MAX], receipt_path[PATH_MAX];
    if (!find_overlay(overlay) || !add_to_preloads(overlay))
        return false;
    const int receipt = offer_receipt(receipt_path);
    int ending = 0;
    const int error = run_to_its_end(given->program, &ending);
    struct stat status;
    const bool unused = receipt >= 0 && fstat(receipt, &status) == 0 && status.st_size == 0;
    if (receipt >= 0)
        unlink(receipt_path);

    if (error) {
        print_complaint("cannot run %s: %s", given->program[0], strerror(error));
        exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
    }
    if (unused)
        print_complaint("no call reached weft: %s made no gemm, gemv or syrk call through a shared "
                        "BLAS, and no dot product of more than two elements",
                        given->program[0]);
    end_likewise(ending);
}
