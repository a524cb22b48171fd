/* Each wrong kernel of the corpus is rejected for its reason, and each right one passes. */
#include "tests/support/corpus.h"

int main(void)
{
    return corpus_test("cpu");
}
