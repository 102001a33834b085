// Statuses and their messages. Library code never prints or exits: it returns one of these.
#pragma once

#ifdef __clang__
#define MUST_BE_USED __attribute__((warn_unused_result))
#else
#define MUST_BE_USED
#endif
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

// The values are the program's exit codes.
typedef enum MUST_BE_USED {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_BAD_INPUT = 2,
    STATUS_BAD_VERDICT = 3, // the work is done, but its grade is one that the user would not take
    STATUS_STOPPED = 75,
} Status;

enum { ERROR_MESSAGE_SIZE = 2048 };

// The calling thread's last message.
const char *error_message(void);

// Replaces the message. An argument may be error_message() itself, to add context.
void error_format(const char *format, ...) PRINTF_LIKE(1);

// `return REFUSE(...)` when the user must change something, `return FAIL(...)` when the run broke.
#define REFUSE(...) (error_format(__VA_ARGS__), STATUS_BAD_INPUT)
#define FAIL(...) (error_format(__VA_ARGS__), STATUS_FAILED)

// Passes a failure to the caller. Locals that own something are SCOPED, so nothing leaks.
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const Status try_status = (call);                                                          \
        if (try_status != STATUS_OK)                                                               \
            return try_status;                                                                     \
    } while (0)

// Calls release(&variable) when the variable leaves scope. A zeroed variable must be releasable.
#define SCOPED(release) __attribute__((cleanup(release)))
