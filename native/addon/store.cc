// The Store class and riskOf of lib/addon/store-binding.ts. It only converts arguments and answers.

// As in addon.cc: a worker that is being terminated must not abort the process.
#define NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS
#include <napi.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <utility>
#include <vector>

extern "C" {
#include "inspect/risk.h"
#include "inspect/shell_programs.h"
#include "plans/win32_command.h"
#include "policy/windows_path.h"
#include "store/settings.h"
}

namespace {

using Info = const Napi::CallbackInfo &;
using OwnedText = std::unique_ptr<char, decltype(&std::free)>;

std::string Text(const Napi::Value &value) {
  return value.IsString() ? value.As<Napi::String>().Utf8Value() : std::string();
}

int64_t Integer(const Napi::Value &value) {
  int64_t number = 0;
  napi_get_value_int64(value.Env(), value, &number);
  return number;
}

Napi::Value TextOrUndefined(Napi::Env env, const char *text) {
  return text ? Napi::String::New(env, text) : env.Undefined();
}

Napi::Value ToFailure(Napi::Env env, const qs_error &err) {
  Napi::Object failure = Napi::Object::New(env);
  failure.Set("code", qs_code_name(err.code));
  failure.Set("message", err.message);
  if (err.field[0]) failure.Set("field", err.field);
  if (err.os_error) failure.Set("errno", err.os_error);
  return failure;
}

// Shares the log, so that it may end after its Store was closed or collected.
struct Reading {
  std::shared_ptr<qs_audit> audit;
  std::string session, skip;
  qs_audit_query query{};
  napi_deferred deferred = nullptr;
  napi_async_work work = nullptr;
  OwnedText page{nullptr, std::free};
  qs_error err{};
};

void ReadOnPool(napi_env /*env*/, void *context) {
  Reading *reading = static_cast<Reading *>(context);
  reading->page.reset(qs_audit_read(reading->audit.get(), &reading->query, &reading->err));
}

void OnRead(napi_env env, napi_status /*status*/, void *context) {
  std::unique_ptr<Reading> reading(static_cast<Reading *>(context));
  napi_resolve_deferred(env, reading->deferred,
                        reading->page ? TextOrUndefined(env, reading->page.get())
                                      : ToFailure(env, reading->err));
  napi_delete_async_work(env, reading->work);
}

class Store : public Napi::ObjectWrap<Store> {
public:
  static Napi::Function Define(Napi::Env env) {
    return DefineClass(
        env, "Store",
        {InstanceMethod<&Store::Open>("open"), InstanceMethod<&Store::Poll>("poll"),
         InstanceMethod<&Store::Change>("change"), InstanceMethod<&Store::Notes>("notes"),
         InstanceMethod<&Store::State>("state"), InstanceMethod<&Store::LogStart>("logStart"),
         InstanceMethod<&Store::LogPending>("logPending"), InstanceMethod<&Store::Log>("log"),
         InstanceMethod<&Store::ReadLog>("readLog"), InstanceMethod<&Store::StopLog>("stopLog"),
         InstanceMethod<&Store::Close>("close")});
  }

  explicit Store(Info info) : Napi::ObjectWrap<Store>(info) {}

private:
  static const char *ToAscii(void *store, qs_arena *arena, const char *entry) {
    const Napi::FunctionReference &convert = static_cast<Store *>(store)->to_ascii_;
    if (convert.IsEmpty()) return entry;
    Napi::Value ascii = convert.Call({Napi::String::New(convert.Env(), entry)});
    if (!ascii.IsEmpty()) return qs_arena_copy(arena, Text(ascii).c_str());
    // A call that failed, as in a worker that is ending, must not make the entry look damaged.
    arena->failed = true;
    return entry;
  }
  Napi::Value Open(Info info) {
    qs_error err{};
    qs_fail_memory(&err);
    settings_.reset();
    if (info[4].IsFunction()) to_ascii_ = Napi::Persistent(info[4].As<Napi::Function>());
    audit_.reset(qs_audit_new(Text(info[2]).c_str(), Integer(info[3])), qs_audit_free);
    if (audit_)
      settings_.reset(qs_settings_open(Text(info[0]).c_str(), Text(info[1]).c_str(), audit_.get(),
                                       &names_, &err));
    return settings_ ? info.Env().Undefined() : ToFailure(info.Env(), err);
  }
  Napi::Value Poll(Info info) {
    return TextOrUndefined(
        info.Env(), settings_
                        ? qs_settings_poll(settings_.get(), static_cast<int>(Integer(info[0])))
                        : nullptr);
  }
  Napi::Value State(Info info) {
    qs_settings_state state =
        settings_ ? qs_settings_get_state(settings_.get()) : QS_SETTINGS_UNREAD;
    return Napi::String::New(info.Env(), state == QS_SETTINGS_KNOWN       ? "known"
                                         : state == QS_SETTINGS_MODE_LOST ? "mode-lost"
                                                                          : "unread");
  }
  Napi::Value Change(Info info) {
    qs_error err{};
    qs_fail(&err, QS_EXECUTION_FAILED, "the settings are closed");
    bool done = settings_ && qs_settings_change(settings_.get(), Text(info[0]).c_str(),
                                                Text(info[1]).c_str(), &err);
    return done ? info.Env().Undefined() : ToFailure(info.Env(), err);
  }
  Napi::Value Notes(Info info) {
    OwnedText notes(settings_ ? qs_settings_notes(settings_.get()) : nullptr, std::free);
    return TextOrUndefined(info.Env(), notes.get());
  }
  void Log(Info info) {
    if (!audit_) return;
    std::string session = Text(info[0]), entry = Text(info[1]);
    if (info[2].IsString())
      qs_audit_finish(audit_.get(), session.c_str(), entry.c_str(), Text(info[2]).c_str());
    else
      qs_audit_add(audit_.get(), session.c_str(), entry.c_str());
  }
  void LogStart(Info info) {
    if (audit_) qs_audit_begin(audit_.get(), Text(info[0]).c_str(), Text(info[1]).c_str());
  }
  Napi::Value LogPending(Info info) {
    return Napi::Boolean::New(info.Env(), audit_ && qs_audit_pending(audit_.get()));
  }
  Napi::Value ReadLog(Info info) {
    Napi::Env env = info.Env();
    napi_value promise = nullptr;
    auto reading = std::make_unique<Reading>();
    reading->audit = audit_;
    reading->session = Text(info[2]);
    reading->skip = Text(info[3]);
    reading->query = {Integer(info[0]), static_cast<int>(Integer(info[1])),
                      info[2].IsString() ? reading->session.c_str() : nullptr,
                      info[3].IsString() ? reading->skip.c_str() : nullptr};
    if (!audit_ || napi_create_promise(env, &reading->deferred, &promise) != napi_ok ||
        napi_create_async_work(env, nullptr, Napi::String::New(env, "QimingAudit"), ReadOnPool,
                               OnRead, reading.get(), &reading->work) != napi_ok)
      return env.Undefined();
    napi_queue_async_work(env, reading.release()->work);
    return {env, promise};
  }
  void StopLog(Info /*info*/) {
    if (audit_) qs_audit_stop(audit_.get());
  }
  void Close(Info /*info*/) {
    settings_.reset();
    if (audit_) qs_audit_flush(audit_.get());
  }

  // In this order, since the settings use the others.
  Napi::FunctionReference to_ascii_;
  qs_name_converter names_{ToAscii, this};
  std::shared_ptr<qs_audit> audit_;
  std::unique_ptr<qs_settings, decltype(&qs_settings_close)> settings_{nullptr, qs_settings_close};
};

Napi::Value RiskOf(Info info) {
  std::string workspace = Text(info[1]), shell_name = Text(info[2]);
  qs_arena arena = {};
  qs_shell_kind shell = qs_shell_kind_of(&arena, shell_name.c_str());
  if (QS_ON_WINDOWS) workspace = qs_from_windows(&arena, workspace.c_str());
  qs_arena_free(&arena);
  if (!info[0].IsArray())
    return TextOrUndefined(info.Env(),
                           qs_script_risk(shell, Text(info[0]).c_str(), workspace.c_str()));
  Napi::Array given = info[0].As<Napi::Array>();
  std::vector<std::string> texts(given.Length());
  std::vector<const char *> words(texts.size() + 1);
  for (uint32_t i = 0; i < texts.size(); i++) {
    texts[i] = Text(given.Get(i));
    words[i] = texts[i].c_str();
  }
  qs_strings argv = {words.data(), texts.size()};
  return TextOrUndefined(info.Env(), qs_argv_risk(&argv, workspace.c_str()));
}

Napi::Value CommandsOf(Info info) {
  qs_buffer list = {};
  Napi::Value text = qs_shell_list_commands(Text(info[0]).c_str(), &list)
                         ? Napi::String::New(info.Env(), list.data ? list.data : "", list.length)
                         : info.Env().Undefined();
  qs_buffer_free(&list);
  return text;
}

} // namespace

void InitStore(Napi::Env env, Napi::Object exports) {
  exports.Set("Store", Store::Define(env));
  exports.Set("commandsOf", Napi::Function::New<CommandsOf>(env, "commandsOf"));
  exports.Set("riskOf", Napi::Function::New<RiskOf>(env, "riskOf"));
}
