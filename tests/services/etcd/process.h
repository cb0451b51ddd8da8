/* Runs an etcd in the working directory. ETCD_SCRIPT is the path of scripts/etcd.sh. */
#pragma once

/* With options for etcd. After a stop, it comes back with the same data and URL. */
void server_start(const char *options);
void server_stop(void);
void server_signal(int number);
const char *server_url(void);

/* Starts a second etcd, which is a cluster of its own. Returns its URL, which is static. */
const char *start_foreign_server(void);
/* Does nothing unless that one runs. */
void stop_foreign_server(void);
