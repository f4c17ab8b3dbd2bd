/* Talking to systemd. Without it, or without libsystemd, these do nothing. */
#ifndef NM_DAEMON_NOTIFY_H
#define NM_DAEMON_NOTIFY_H

/* Sends a state such as "READY=1". */
void notify(const char *state);

/* How often to send "WATCHDOG=1", or 0 if nobody watches. */
double notify_watchdog_seconds(void);

#endif
