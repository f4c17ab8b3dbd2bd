/* --help, from the commands' descriptors. */
#include "cli/cli.h"

#include <stdio.h>

static void list_options(struct nm_buf *out, const char *heading, const struct cli_option *option)
{
    if (option && option->name)
        nm_buf_printf(out, "\n%s:\n", heading);
    for (; option && option->name; option++) {
        char letter[8] = "   ", form[64];
        if (option->letter)
            snprintf(letter, sizeof letter, "-%c,", option->letter);
        snprintf(form, sizeof form, "--%s %s", option->name, option->value ? option->value : "");
        nm_buf_printf(out, "  %s %-22s %s\n", letter, form, option->help);
    }
}

static void describe_program(struct nm_buf *out)
{
    nm_buf_puts(out,
                "Usage: nodemark COMMAND [OPTION]... [ARGUMENT]...\n\n"
                "Measures the CPUs and GPUs of a node through nodemarkd, and shows what it has stored.\n\n"
                "Commands:\n");
    for (size_t i = 0; cli_command_at(i); i++)
        nm_buf_printf(out, "  %-12s %s\n", cli_command_at(i)->name, cli_command_at(i)->summary);
    list_options(out, "Options of every command", cli_global_options);
    nm_buf_puts(out,
                "\nExit status: 0 fine, 1 the hardware or data failed, 2 bad usage or input, 3 could not\n"
                "measure, has no verdict, or could not reach the daemon.\n\n"
                "`nodemark COMMAND --help` describes a command.\n");
}

static void describe_command(const struct cli *cli, struct nm_buf *out)
{
    const struct cli_command *command = cli->command;
    const char *form = command->usage ? command->usage : "", *lead = "Usage:";
    do {
        int length = (int)strcspn(form, "\n");
        nm_buf_printf(out, "%6s nodemark %s%s%.*s\n", lead, command->name, length ? " " : "", length, form);
        form += length;
        lead = "or:";
    } while (*form++);
    nm_buf_printf(out, "\nnodemark %s: %s.\n", command->name, command->summary);
    if (command->details)
        nm_buf_printf(out, "\n%s", command->details);
    list_options(out, "Options", command->options);
    list_options(out, "Options of every command", cli_global_options);
    if (command->more_help)
        command->more_help(cli, out);
}

void cli_help(const struct cli *cli, struct nm_buf *out)
{
    if (cli->command)
        describe_command(cli, out);
    else
        describe_program(out);
}
