// nmt-serve: translates over HTTP, in the protocols of LibreTranslate, DeepL and OPUS-CAT.
#include <malloc.h>

#include <csignal>

#include "cli/device_flags.h"
#include "server/address.h"
#include "server/http_server.h"
#include "server/site.h"

namespace nmt {
namespace {

std::atomic<int> stops = 0;

std::vector<server::GivenFile> files_of(const std::vector<std::string>& arguments) {
  std::vector<server::GivenFile> files(arguments.size());
  std::ranges::transform(arguments, files.begin(), server::GivenFile::parse);
  return files;
}

int run(CommandLine& command) {
  std::vector<std::string> models, memories, glossaries;
  std::string host = "127.0.0.1", state_folder, keys_file;
  int port = 5000;
  device::DeviceRequest device;
  command.texts("CKPT", "CKPT", models, "A model; SRC,TGT=CKPT says its languages, as it may for the files below")
      .required();
  command.text("--host", "ADDRESS", host, "To listen on; any but this machine's own needs --keys");
  command.number("--port", port, 0, 65535, "To listen on; 0 is any that is free");
  command.texts("--memory", "FILE", memories,
                "Earlier translations to reuse, in any format of nmt-clean; may be repeated");
  command.texts("--glossary", "FILE", glossaries,
                "Terms and their required translations; one for each pair of languages");
  command.text("--state", "DIR", state_folder, "Where to keep corrections, and the glossaries of clients");
  command.text("--keys", "FILE", keys_file, "An API key on each line, of which a request needs one");
  declare_device_flags(command, device);
  command.parse();
  offer_cure(server::address_unusable, "give another --port or --host");
  offer_cure(server::unknown_direction, "put its languages before it, as in en,de=FILE");

  std::vector<std::string> keys = keys_file.empty() ? std::vector<std::string>() : server::read_keys(keys_file);
  server::Address address = server::bind_address(host, port);
  if (!address.is_loopback && keys.empty())
    fail_usage("at {} other machines could read from the server, and teach it; give --keys FILE", host);
  // Each of the many threads would otherwise keep a heap of its own, as large as its largest request.
  mallopt(M_ARENA_MAX, device.threads + 1);
  server::Directions directions(files_of(models), device);
  directions.read_memories(files_of(memories));
  directions.read_glossaries(files_of(glossaries));
  std::optional<server::State> state;
  if (!state_folder.empty()) state.emplace(state_folder, directions);
  server::Service service{directions, state ? &*state : nullptr, std::move(keys)};
  server::Site site(service,
                    [](const std::string& line) { std::fputs((tool_name() + ": " + line + '\n').c_str(), stderr); });

  for (const int number : {SIGTERM, SIGINT}) std::signal(number, [](int /*number*/) { ++stops; });
  server::start_listening(address);
  note("translating {} at {}", directions.text(), address.url);
  set_listener(nullptr);  // The library's messages may quote a user's text.
  server::serve_http(std::move(address.socket), site, stops);
  return 0;
}

}  // namespace
}  // namespace nmt

int main(int argc, char** argv) {
  return nmt::run_tool(
      {"nmt-serve", "Translates over HTTP, for a browser and for clients of LibreTranslate, DeepL and OPUS-CAT.",
       "nmt-serve run --memory memory.tmx --state server"},
      argc, argv, nmt::run);
}
