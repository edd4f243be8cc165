#include "output_file.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Static, for the signal handler's sake. */
static char target[PATH_MAX], temporary[PATH_MAX];
static volatile sig_atomic_t temporary_exists;

static void remove_temporary(void) {
    if (temporary_exists)
        unlink(temporary);
    temporary_exists = false;
}

static void clean_up_and_die(int number) {
    remove_temporary();
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_signal(int number) {
    if (signal(number, clean_up_and_die) == SIG_IGN)
        signal(number, SIG_IGN); /* as under nohup */
}

static mode_t new_file_mode(void) {
    const mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

/* Returns NULL and sets errno on failure, as do the next two. */
static FILE *open_temporary(mode_t mode) {
    const char *slash = strrchr(target, '/');
    const int folder_length = slash ? (int)(slash + 1 - target) : 0;
    if (snprintf(temporary, PATH_MAX, "%.*s.weft-XXXXXX", folder_length, target) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return NULL;
    }
    catch_signal(SIGHUP);
    catch_signal(SIGINT);
    catch_signal(SIGTERM);
    const int descriptor = mkstemp(temporary);
    if (descriptor < 0)
        return NULL;
    temporary_exists = true;
    (void)fchmod(descriptor, mode); /* some file systems have no modes */
    FILE *stream = fdopen(descriptor, "wb");
    if (!stream)
        close(descriptor);
    return stream;
}

static FILE *open_replacement(const char *path, mode_t mode) {
    /* Renaming would get past a read-only file's protection, and would replace a link itself. */
    if (access(path, W_OK) != 0 || !realpath(path, target))
        return NULL;
    return open_temporary(mode & (S_IRWXU | S_IRWXG | S_IRWXO));
}

static FILE *open_stream(const char *path) {
    struct stat status;
    if (is_standard_output(path))
        return stdout;
    if (stat(path, &status) == 0)
        return S_ISREG(status.st_mode) ? open_replacement(path, status.st_mode) : fopen(path, "wb");
    if (errno != ENOENT)
        return NULL;
    if (lstat(path, &status) == 0)
        return fopen(path, "wb"); /* a link to a file that does not exist yet */
    snprintf(target, sizeof target, "%s", path);
    return open_temporary(new_file_mode());
}

bool is_standard_output(const char *path) {
    struct stat named, output;
    return strcmp(path, "-") == 0 ||
           (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
            named.st_dev == output.st_dev && named.st_ino == output.st_ino);
}

FILE *output_file_open(const char *path, reason *why) {
    signal(SIGXFSZ, SIG_IGN); /* a limit on file sizes then fails a write, like a full disk */
    FILE *stream = open_stream(path);
    if (!stream) {
        set_reason(why, "%s", strerror(errno));
        remove_temporary();
    }
    return stream;
}

bool output_file_finish(FILE *stream, reason *why) {
    int error = 0;
    if (ferror(stream) || fflush(stream) != 0 || (temporary_exists && fsync(fileno(stream)) != 0))
        error = errno ? errno : EIO;
    if (stream != stdout && fclose(stream) != 0 && !error)
        error = errno;
    if (temporary_exists && !error) {
        if (rename(temporary, target) == 0)
            temporary_exists = false;
        else
            error = errno;
    }
    remove_temporary();
    return !error || REFUSE(why, "%s", strerror(error));
}
