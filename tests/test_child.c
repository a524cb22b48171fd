/* Child processes: their messages, their deaths, and that none is left behind. */
#include "base/child.h"
#include "tests/support/sandbox.h"
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

static const double PATIENCE_S = 30;

static struct child *start_shell(const char *script)
{
    struct child *child = child_start((const char *[]){"sh", "-c", script, NULL}, NULL);
    assert_non_null(child);
    return child;
}

static void assert_receives(struct child *child, json_t *expected)
{
    json_auto_t *message = NULL;
    assert_int_equal(child_receive(child, PATIENCE_S, &message, NULL), CHILD_ANSWERED);
    assert_true(json_equal(message, expected));
    json_decref(expected);
}

static void assert_dies(struct child *child, const char *how)
{
    json_t *message;
    ako_error err;
    assert_int_equal(child_receive(child, PATIENCE_S, &message, &err), CHILD_DIED);
    assert_holds(err.message, how);
    child_stop(child);
}

static json_t *large_message(void)
{
    g_autofree char *text = g_strnfill(4 << 20, 'x');
    return json_string(text);
}

static int echo_as_child(void)
{
    child_attach();
    for (json_t *message; (message = child_read()); json_decref(message)) {
        puts("stray output, which belongs on stderr");
        fflush(stdout);
        child_write(message);
    }
    return 0;
}

static void test_messages_survive_size_and_stray_output(G_GNUC_UNUSED void **state)
{
    struct child *child = child_start((const char *[]){"/proc/self/exe", "echo", NULL}, NULL);
    json_t *messages[] = {large_message(), json_pack("{ss}", "lines", "a\nb"), large_message()};
    for (size_t i = 0; i < G_N_ELEMENTS(messages); i++)
        child_send(child, messages[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(messages); i++)
        assert_receives(child, messages[i]);
    child_stop(child);
}

static void test_split_line_outlasts_a_timeout(G_GNUC_UNUSED void **state)
{
    struct child *child = start_shell("printf '[1,'; read _; printf '2]\\n3\\n'");
    json_t *message;
    assert_int_equal(child_receive(child, 0.2, &message, NULL), CHILD_TIMED_OUT);
    child_send(child, json_null());
    assert_receives(child, json_pack("[ii]", 1, 2));
    assert_receives(child, json_integer(3));
    assert_dies(child, "exited with status 0");
}

static void test_death_is_described(G_GNUC_UNUSED void **state)
{
    assert_dies(start_shell("kill -TERM $$"), "killed by SIGTERM");
    assert_dies(start_shell("printf '[1,'; exit 7"), "exited with status 7");
    assert_dies(start_shell("sleep 600 & exit 5"), "exited with status 5");
    assert_dies(start_shell("echo Welcome; sleep 600"), "not JSON: Welcome");
    ako_error err;
    assert_null(child_start((const char *[]){"/no/such/program", NULL}, &err));
    assert_holds(err.message, "/no/such/program");
}

static void test_sending_neither_blocks_nor_kills(G_GNUC_UNUSED void **state)
{
    json_auto_t *large = large_message();
    json_t *message;
    struct child *deaf = start_shell("exec sleep 600"), *dead = start_shell("exit 1");
    child_send(deaf, large);
    assert_int_equal(child_receive(deaf, 0.1, &message, NULL), CHILD_TIMED_OUT);
    child_stop(deaf);
    assert_int_equal(child_receive(dead, PATIENCE_S, &message, NULL), CHILD_DIED);
    child_send(dead, large);
    assert_dies(dead, "status 1");
}

/* A child and a grandchild that ignore polite signals, and inherit any pipe that is open. */
static struct child *start_family(void)
{
    struct child *child = start_shell("trap '' INT TERM HUP; sleep 600 & echo 1; sleep 600");
    assert_receives(child, json_integer(1));
    return child;
}

/* The pipe closes when the last process that holds it has gone. */
static void assert_all_end(const int ends[2])
{
    close(ends[1]);
    struct pollfd watch = {ends[0], POLLIN, 0};
    assert_int_equal(poll(&watch, 1, (int)PATIENCE_S * 1000), 1);
    assert_true(watch.revents & POLLHUP);
    close(ends[0]);
}

static void test_stop_ends_grandchildren(G_GNUC_UNUSED void **state)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    child_stop(start_family());
    assert_all_end(ends);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

/* The signal goes to the parent's group, as a terminal's Ctrl-C does. */
static void assert_family_ends_with_parent(int signal_number)
{
    int ends[2], status;
    assert_int_equal(pipe(ends), 0);
    pid_t parent = fork();
    if (parent == 0) {
        setpgid(0, 0);
        signal(SIGINT, SIG_DFL);
        start_family();
        start_family();
        kill(0, signal_number);
        _exit(1);
    }
    assert_int_equal(waitpid(parent, &status, 0), parent);
    assert_int_equal(WTERMSIG(status), signal_number);
    assert_all_end(ends);
}

static void test_nothing_outlives_the_parent(G_GNUC_UNUSED void **state)
{
    assert_family_ends_with_parent(SIGKILL);
    assert_family_ends_with_parent(SIGINT);
}

int main(int argc, G_GNUC_UNUSED char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_messages_survive_size_and_stray_output),
        cmocka_unit_test(test_split_line_outlasts_a_timeout),
        cmocka_unit_test(test_death_is_described),
        cmocka_unit_test(test_sending_neither_blocks_nor_kills),
        cmocka_unit_test(test_stop_ends_grandchildren),
        cmocka_unit_test(test_nothing_outlives_the_parent),
    };
    return argc > 1 ? echo_as_child() : cmocka_run_group_tests(tests, NULL, NULL);
}
