/* Where things are. Each result is the caller's to g_free. */
#pragma once

/* `name` inside $AKO_HOME, or else inside ~/.ako. */
char *paths_home(const char *name);
/* `name` inside the shipped files, ../share/ako from the running program: "specs/x.yaml". */
char *paths_shipped(const char *name);
/* The ako program that belongs to the running one: ../bin/ako. */
char *paths_program(void);
