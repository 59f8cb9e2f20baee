/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The one-line files of sysfs and procfs. */
#ifndef MUCTL_FILE_H
#define MUCTL_FILE_H

#include <stdbool.h>

#include "base/text.h"

/* Reads the file whose path is given, without its last newline. After a failure @text is empty. */
PRINTF(3) bool file_read(char *text, size_t size, const char *format, ...);

#endif /* MUCTL_FILE_H */
