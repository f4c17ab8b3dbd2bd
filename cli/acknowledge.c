#include "cli/client.h"

static int run(struct cli *cli, struct nm_error *err)
{
    json_t *body = json_pack("{s:o}", "device", nm_json_text(cli->arguments[0]));
    const struct cli_request request = {.method = "POST", .path = "/v1/health/acknowledge", .body = body};
    json_t *answer = cli_fetch(cli, &request, err);
    json_decref(body);
    if (!answer)
        return -1;
    long long count = nm_json_int(answer, "acknowledged");
    if (cli->json)
        cli_print_json(answer);
    else
        cli_say("Acknowledged %lld wrong result%s of %s. The node's verdict is %s.", count,
                count == 1 ? "" : "s", nm_json_str_or(answer, "device", ""),
                nm_json_str_or(answer, "verdict", ""));
    json_decref(answer);
    return CLI_OK;
}

const struct cli_command cli_command_acknowledge = {
    .name = "acknowledge",
    .usage = "DEVICE",
    .summary = "clear a device's wrong computations",
    .details =
        "A wrong computation fails the node until it is acknowledged or the device is replaced, however\n"
        "many good results follow. The results stay, and the next wrong one fails the node again.\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
