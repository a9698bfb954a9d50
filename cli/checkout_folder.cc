#include "cli/checkout_folder.h"

#include <fcntl.h>
#include <kj/io.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "cli/page.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kManifestName = ".ctxvc-checkout";
constexpr std::string_view kManifestTitle =
    "# The files that ctxvc checkout wrote, and may replace.";

// The hash only has to notice an edit. Should it ever change, old checkouts are left alone.
std::string manifest_line(const std::string& name, std::string_view content) {
  return fmt::format("{:016x} {}", std::hash<std::string_view>()(content), name);
}

std::string content_of(const fs::path& file) {
  return read_input(file, std::numeric_limits<size_t>::max());
}

bool is_plain_file(const fs::path& path) { return fs::is_regular_file(fs::symlink_status(path)); }

// Lists everything in `folder`, with the manifest last. Throws unless it is an unedited checkout.
std::vector<fs::path> earlier_checkout(const fs::path& folder) {
  const fs::path manifest = folder / kManifestName;
  const auto lines = lines_of(is_plain_file(manifest) ? content_of(manifest) : "");
  const bool ours = lines.front() == kManifestTitle;
  std::vector<fs::path> files;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (ours && path == manifest) continue;
    const std::string name = path.filename();
    const auto line =
        std::ranges::find_if(lines, [&](const auto& each) { return each.ends_with(" " + name); });
    if (!ours || line == lines.end() || !is_plain_file(path) ||
        *line != manifest_line(name, content_of(path))) {
      refuse("{} holds {}, which is not as a checkout left it; choose a new or empty folder",
             in_quotes(folder.string()), in_quotes(name));
    }
    files.push_back(path);
  }
  if (ours) files.push_back(manifest);
  return files;
}

void create(const fs::path& path, std::string_view content) {
  const kj::AutoCloseFd file(
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (file.get() >= 0 && write_all(file, content)) return;
  const char* reason = std::strerror(errno);
  // A partly written file would look edited, and block the next checkout.
  if (file.get() >= 0) fs::remove(path);
  fail(ErrorCode::kFailed, "can't write {}: {}", in_quotes(path.string()), reason);
}

}  // namespace

void write_checkout(const std::string& folder, const std::vector<File>& files) {
  try {
    if (fs::exists(folder) && !fs::is_directory(folder)) {
      refuse("{} is not a folder; choose a new or empty one", in_quotes(folder));
    }
    make_private_folders(folder);
    for (const fs::path& old : earlier_checkout(folder)) fs::remove(old);

    std::string manifest = fmt::format("{}\n", kManifestTitle);
    for (const File& file : files) manifest += manifest_line(file.name, file.content) + "\n";
    create(fs::path(folder) / kManifestName, manifest);
    for (const File& file : files) create(fs::path(folder) / file.name, file.content);
  } catch (const fs::filesystem_error& error) {
    fail(ErrorCode::kFailed, "can't write in {}: {}", in_quotes(folder), error.code().message());
  }
}

}  // namespace ctxvc::cli
