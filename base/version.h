#ifndef CF_BASE_VERSION_H
#define CF_BASE_VERSION_H

#define CF_VERSION "0.1.0"
#define CF_SCHEMA 1 /* of every JSON document that we write */

#endif
