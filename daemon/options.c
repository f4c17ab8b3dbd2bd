#include "daemon/options.h"

#include "api/api.h"
#include "daemon/settings.h"

#include <getopt.h>

static const char usage[] =
    "Usage: nodemarkd [OPTION]...\n"
    "Measures this node on request or by schedule, keeps the results, and serves them over HTTP.\n"
    "\n"
    "  --config FILE            read settings from an INI file; SIGHUP reads it again\n"
    "  --state-dir DIR          keep the database, token and socket here (~/.local/state/nodemark)\n"
    "  --listen ADDR:PORT       listen here (127.0.0.1:9747); port 0 takes a free one\n"
    "  --topology FILE          describe a saved hwloc topology, which can be planned for but not measured\n"
    "  --set SECTION.KEY=VALUE  override a setting; may be repeated\n"
    "  --check-config           check the settings and exit\n"
    "  --list-settings          print every setting as a commented INI file and exit\n"
    "  --list-routes            print the HTTP routes and exit\n"
    "  --help, --version\n";

int options_read(int argc, char **argv, struct options *options, struct nm_error *err)
{
    static const struct option flags[] = {{"config", required_argument, NULL, 'c'},
                                          {"state-dir", required_argument, NULL, 'd'},
                                          {"listen", required_argument, NULL, 'l'},
                                          {"topology", required_argument, NULL, 't'},
                                          {"set", required_argument, NULL, 's'},
                                          {"check-config", no_argument, NULL, 'C'},
                                          {"list-settings", no_argument, NULL, 'S'},
                                          {"list-routes", no_argument, NULL, 'R'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'V'},
                                          {0}};
    *options = (struct options){.overrides = json_array()};
    for (int flag; (flag = getopt_long(argc, argv, ":h", flags, NULL)) != -1;) {
        const char *setting = flag == 'd' ? "node.state_dir=" : flag == 'l' ? "api.listen=" : "";
        switch (flag) {
        case 'c':
            options->config = optarg;
            break;
        case 't':
            options->topology = optarg;
            break;
        case 'd':
        case 'l':
        case 's':
            if (!*optarg ||
                json_array_append_new(options->overrides, json_sprintf("%s%s", setting, optarg)) < 0)
                return nm_fail(err, NM_EINVAL, "an option's value is empty or not UTF-8: \"%.80s\"", optarg);
            break;
        case 'C':
            options->check_config = true;
            break;
        case 'S':
            settings_list(stdout);
            return 1;
        case 'R':
            api_list_routes(stdout);
            return 1;
        case 'h':
        case 'V':
            fputs(flag == 'h' ? usage : "nodemarkd " PACKAGE_VERSION "\n", stdout);
            return 1;
        default:
            return nm_fail(err, NM_EINVAL, "%s %.80s; see nodemarkd --help",
                           flag == ':' ? "a value must follow" : "unknown option", argv[optind - 1]);
        }
    }
    if (optind < argc)
        return nm_fail(err, NM_EINVAL, "unexpected argument \"%.80s\"; see nodemarkd --help", argv[optind]);
    return 0;
}
