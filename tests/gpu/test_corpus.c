/* Each wrong kernel of the corpus is rejected for its reason, and each right one passes. */
#include "tests/support/corpus.h"
#include "tests/support/sandbox.h"

/* An argument is a pattern that picks sections, such as 'rmsnorm*'. */
int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return corpus_test("cuda");
}
