/* The names of users, which are looked up in the background. The main thread. */
#pragma once

#include <sys/types.h>

struct app;

struct user_name {
    uid_t user;
    char name[32]; /* its number, until the answer comes */
};

/* At first its number, as a look-up can cost a trip to a directory server. */
const char *user_name_of(struct app *app, uid_t user);
