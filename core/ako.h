/* libako: launches the kernels that `ako tune` chose. */
#ifndef AKO_H
#define AKO_H

#define AKO_VERSION "0.1.0"

typedef enum ako_status {
    AKO_OK = 0,
    AKO_CHECK_FAILED = 1, /* a kernel or a cache did not pass */
    AKO_BAD_INPUT = 2,    /* bad usage or a bad file */
    AKO_UNAVAILABLE = 3,  /* the machine lacks something */
    AKO_NO_MEMORY = 4,    /* the device is too small, or too full, for this shape */
    AKO_FAULT = 5,        /* a kernel did not launch, or did not finish */
    AKO_RULED_OUT = 6,    /* the call is outside what the kernel accepts */
} ako_status;

typedef struct ako_error {
    ako_status status;
    char message[2048];
} ako_error;

#endif
