/* An op with one of each feature, as json_from takes it. */
#pragma once

#define TOY_SIGNATURE(dtype)                                                                       \
    "{'op': 'toy', 'dtype': '" dtype "',"                                                          \
    " 'axes': [{'name': 'rows', 'kind': 'dynamic'}, {'name': 'hidden', 'kind': 'fixed'},"          \
    "          {'name': 'pages', 'kind': 'capacity', 'max': 100},"                                 \
    "          {'name': 'style', 'kind': 'option', 'choices': ['plain', 'fancy']}],"               \
    " 'tensors': [{'name': 'x', 'shape': ['rows', 'hidden'], 'strided': true},"                    \
    "             {'name': 'w', 'shape': ['pages', 'hidden / 2'], 'dtype': 'fp32'},"               \
    "             {'name': 'y', 'shape': ['rows', 'hidden'], 'strided': true, 'output': true,"     \
    "              'may_alias': 'x'}],"                                                            \
    " 'scalars': [{'name': 'eps', 'default': 1e-6, 'range': [1e-8, 1e-3]},"                        \
    "             {'name': 'top', 'type': 'int32', 'default': 4, 'range': [0, 300]}],"             \
    " 'requires': ['hidden % 2 == 0']}"
