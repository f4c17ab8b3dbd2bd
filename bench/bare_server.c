/* The least that libmicrohttpd can do, as a yardstick: one fixed answer on a free loopback port. It prints
 * the port, and serves until its input ends. */
#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdio.h>

static enum MHD_Result answer(void *response, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *bytes, size_t *length,
                              void **state)
{
    (void)path, (void)method, (void)version, (void)bytes, (void)length;
    if (*state)
        return MHD_queue_response(connection, MHD_HTTP_OK, response);
    *state = response; /* an answer on the first call would end the keep-alive */
    return MHD_YES;
}

int main(void)
{
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct MHD_Response *response = MHD_create_response_from_buffer(3, "ok\n", MHD_RESPMEM_PERSISTENT);
    struct MHD_Daemon *server = MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, answer,
                                                 response, MHD_OPTION_SOCK_ADDR, &loopback, MHD_OPTION_END);
    if (!server)
        return 1;
    printf("%u\n", MHD_get_daemon_info(server, MHD_DAEMON_INFO_BIND_PORT)->port);
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    MHD_stop_daemon(server);
    MHD_destroy_response(response);
    return 0;
}
