/* Each wrong kernel of the corpus is rejected for its reason, and each right one passes. */
#include "tests/support/corpus.h"

int main(int argc, char **argv)
{
    return corpus_test("cpu", argc > 1 ? argv[1] : NULL);
}
