#include <algorithm>
#include <iomanip>
#include <iostream>
#include <map>
#include <set>
#include <sstream>

#include "phi/c_api.h"
#include "phi/phi.h"

namespace {

using phi::JoinWithCommas;
using phi::Sprintf;

constexpr const char* kUsage = R"(usage: phi_info [--markdown] [--plugin FILE]... [OP]...

Describes this build of libphi, the devices found, and every op, or the ops named.
  --markdown     print the op reference instead, as in docs/ops.md
  --plugin FILE  load a plug-in first
)";

std::string ToText(const phi_value& value) {
  if (value.kind == PHI_VALUE_BOOL) return Sprintf("%s", value.as.integer != 0);
  if (value.kind == PHI_VALUE_INT) return Sprintf("%d", value.as.integer);
  if (value.kind == PHI_VALUE_REAL) return Sprintf("%g", value.as.real);
  if (value.kind == PHI_VALUE_STRING) return Sprintf("%s", std::quoted(value.as.string));
  std::vector<std::string> items(value.as.list.count);
  std::transform(value.as.list.items, value.as.list.items + items.size(), items.begin(), ToText);
  return "[" + JoinWithCommas(items) + "]";
}

struct ArgumentText {
  std::string name, kind, doc;
};

struct OpText {
  std::string signature;
  std::string doc;
  std::vector<ArgumentText> arguments;
};

std::string KindOf(const phi_argument& argument, const std::string& role) {
  if (role.empty()) return argument.type;
  std::string kind = (argument.flags & PHI_ARGUMENT_OPTIONAL) != 0 ? "optional " + role : role;
  if ((argument.flags & PHI_ARGUMENT_LIST) != 0) kind += " list";
  if ((argument.flags & PHI_ARGUMENT_MAY_BE_ON_HOST) != 0) kind += ", may be on the host";
  if ((argument.flags & PHI_ARGUMENT_IN_PLACE) != 0)
    return kind + ", normally " + argument.may_alias;
  return *argument.may_alias ? kind + ", may be " + argument.may_alias : kind;
}

OpText Describe(const std::string& name) {
  const phi_op* op = nullptr;
  PADDLE_ENFORCE(phi_op_find(name.c_str(), &op) == PHI_OK, "%s", phi_last_error());
  const phi_schema& schema = *phi_op_schema(op);
  OpText text{"", schema.doc, {}};
  std::vector<std::string> parameters, results;
  const auto add = [&](const phi_argument* first, size_t count, const std::string& role) {
    std::for_each(first, first + count, [&](const phi_argument& argument) {
      const bool has_default = argument.default_value.kind != PHI_VALUE_DEFAULT;
      (role == "output" ? results : parameters)
          .push_back(argument.name + (has_default ? " = " + ToText(argument.default_value) : ""));
      text.arguments.push_back({argument.name, KindOf(argument, role), argument.doc});
    });
  };
  add(schema.inputs, schema.input_count, "input");
  add(schema.attributes, schema.attribute_count, "");
  add(schema.outputs, schema.output_count, "output");
  text.signature =
      Sprintf("%s(%s) -> %s", schema.name, JoinWithCommas(parameters), JoinWithCommas(results));
  if (schema.alias_count > 0) {
    text.doc += " Also named " + JoinWithCommas(phi::FindOp(name).schema().aliases) + ".";
  }
  return text;
}

void PrintBuildAndDevices() {
  const phi::BuildInfo build = phi::GetBuildInfo();
  std::cout << Sprintf("libphi %s, C ABI %d, %s glog\n", build.version, phi_abi_version(),
                       build.has_glog ? "with" : "without");
  if (*build.cuda_version) {
    std::cout << Sprintf("Built with CUDA %s, for %s\n", build.cuda_version, build.architectures);
  }
  std::cout << "Devices:\n  cpu\n";
  for (int id = 0; id < std::max(phi_gpu_count(), 1); ++id) {
    try {
      const phi::GpuProperties gpu = phi::GPUContext(phi::GPUPlace(id), false).properties();
      std::cout << Sprintf("  gpu:%d  %s, sm_%d, %d SMs\n", id, gpu.name, gpu.compute_capability,
                           gpu.sm_count);
    } catch (const phi::EnforceNotMet& error) {
      std::cout << "  (" << error.message() << ")\n";
    }
  }
}

void PrintPlain(const std::string& name, const OpText& op) {
  std::cout << '\n' << op.signature << "\n  " << op.doc << '\n';
  for (const ArgumentText& argument : op.arguments) {
    std::cout << Sprintf("    %-14s %-16s %s\n", argument.name, argument.kind, argument.doc);
  }
  std::cout << "  Kernels:\n";
  for (const phi::KernelKey& key : phi::FindOp(name).keys()) std::cout << "    " << key << '\n';
}

// Such as those ported from Paddle.
void PrintKernelsWithoutSchemas() {
  for (const auto& [name, kernels] : phi::KernelFactory::Instance().kernels()) {
    const phi_op* op = nullptr;
    if (phi_op_find(name.c_str(), &op) == PHI_OK) continue;
    std::cout << '\n'
              << name << "\n  It has no schema; call it through KernelFactory.\n  Kernels:\n";
    for (const auto& [key, kernel] : kernels) std::cout << "    " << key << '\n';
  }
}

// It lists dtypes rather than keys, so that the page is the same in every build.
void PrintMarkdown(const std::string& name, const OpText& op) {
  std::set<phi::DataType> dtypes;
  for (const phi::KernelKey& key : phi::FindOp(name).keys()) dtypes.insert(key.dtype());
  std::cout << Sprintf(
      "\n## %s\n\n`%s`\n\n%s\n\nDtypes: %s.\n\n| Argument | Kind | Meaning |\n|---|---|---|\n",
      name, op.signature, op.doc, JoinWithCommas(dtypes));
  for (const ArgumentText& argument : op.arguments) {
    std::cout << Sprintf("| `%s` | `%s` | %s |\n", argument.name, argument.kind, argument.doc);
  }
}

void PrintMarkdownIndex(const std::vector<std::string>& names) {
  std::map<std::string, std::vector<std::string>> links;
  for (const std::string& name : names) {
    const std::string& family = phi::FindOp(name).schema().family;
    links[family.empty() ? "Plug-ins" : family].push_back(Sprintf("[`%s`](#%s)", name, name));
  }
  std::cout
      << "# Op reference\n\n`phi_info --markdown` writes this page from the ops' schemas. A family "
         "is a folder of `kernels/`,\nand a name that the CMake option `PHI_KERNELS` takes.\n\n"
         "| Family | Ops |\n|---|---|\n";
  for (const auto& [family, ops] : links)
    std::cout << Sprintf("| %s | %s |\n", family, JoinWithCommas(ops));
}

void Main(const std::vector<std::string>& words) {
  bool as_markdown = false;
  std::vector<std::string> names;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--help" || *word == "-h") {
      std::cout << kUsage;
      return;
    }
    if (*word == "--markdown") {
      as_markdown = true;
    } else if (*word == "--plugin") {
      PADDLE_ENFORCE(++word != words.end(), "--plugin needs a file name");
      phi::LoadPlugin(*word);
    } else {
      PADDLE_ENFORCE(word->rfind('-', 0) != 0, "unknown option %s; see --help", *word);
      names.push_back(*word);
    }
  }

  if (as_markdown) {
    PrintMarkdownIndex(names.empty() ? phi::ListOps() : names);
  } else if (names.empty()) {
    PrintBuildAndDevices();
  }
  for (const std::string& name : names.empty() ? phi::ListOps() : names) {
    (as_markdown ? PrintMarkdown : PrintPlain)(name, Describe(name));
  }
  if (!as_markdown && names.empty()) PrintKernelsWithoutSchemas();
}

}  // namespace

int main(int argc, char** argv) try {
  Main({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  const auto* ours = dynamic_cast<const phi::EnforceNotMet*>(&error);
  fprintf(stderr, "phi_info: %s\n", ours ? ours->message().c_str() : error.what());
  return 1;
}
