// The Core class of lib/addon/binding.ts. It converts arguments and events, and decides nothing.

// In a worker that is being terminated any Node-API call may fail, and so does throwing the error.
// Without this, node-addon-api then aborts the whole process.
#define NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS
#include <napi.h>
#include <uv.h>

#include <cstdlib>
#include <string>

extern "C" {
#include "os/descriptor.h"
#include "policy/domains.h"
#include "run/check_file_op.h"
#include "run/core.h"
#include "toolconfig/settings.h"
}

void InitStore(Napi::Env env, Napi::Object exports); // store.cc

namespace {

// Belongs to the environment, not to the JavaScript object: it goes when the thread ends.
struct Link {
  Napi::Env env;
  Napi::FunctionReference listener;
  napi_async_context context = nullptr;
  napi_async_cleanup_hook_handle hook = nullptr;
  qs_core *core = nullptr;
};

napi_value ToBuffer(napi_env env, qs_bytes bytes) {
  napi_value value = nullptr;
  if (!bytes.data ||
      napi_create_buffer_copy(env, bytes.length, bytes.data, nullptr, &value) != napi_ok)
    napi_get_undefined(env, &value);
  return value;
}

// No JavaScript is on the stack to catch an error, so a call that fails drops the event.
void OnEvent(void *context, const qs_event *event) {
  Link *link = static_cast<Link *>(context);
  napi_env env = link->env;
  Napi::HandleScope scope(env);
  napi_value listener = link->listener.Value(), error = nullptr;
  napi_value args[] = {nullptr, nullptr, nullptr, ToBuffer(env, event->first),
                       ToBuffer(env, event->second)};
  napi_create_int64(env, event->id, &args[0]);
  napi_create_int32(env, event->kind, &args[1]);
  if (event->outcome)
    napi_create_string_utf8(env, event->outcome, NAPI_AUTO_LENGTH, &args[2]);
  else
    napi_create_int32(env, event->number, &args[2]);
  if (!args[2]) return;
  if (napi_make_callback(env, link->context, listener, listener, 5, args, nullptr) != napi_ok)
    napi_get_and_clear_last_exception(env, &error);
}

void OnClosed(void *context) {
  Link *link = static_cast<Link *>(context);
  napi_async_cleanup_hook_handle hook = link->hook;
  delete link;
  napi_remove_async_cleanup_hook(hook);
}

void OnThreadEnd(napi_async_cleanup_hook_handle /*hook*/, void *context) {
  Link *link = static_cast<Link *>(context);
  Napi::HandleScope scope(link->env);
  link->listener.Reset();
  napi_async_destroy(link->env, link->context);
  qs_core_close(link->core, OnClosed);
}

qs_id Id(const Napi::Value &value) {
  int64_t id = 0;
  napi_get_value_int64(value.Env(), value, &id);
  return id;
}

std::string Text(const Napi::Value &value) {
  return value.IsString() ? value.As<Napi::String>().Utf8Value() : std::string();
}

qs_bytes Bytes(const Napi::Value &value) {
  napi_typedarray_type type = napi_uint8_array;
  size_t length = 0;
  void *data = nullptr;
  napi_get_typedarray_info(value.Env(), value, &type, &length, &data, nullptr, nullptr);
  return {static_cast<const char *>(data), length};
}

void Require(Napi::Env env, bool done) {
  napi_value error = nullptr;
  if (done) return;
  napi_create_error(env, nullptr,
                    Napi::String::New(env, "the app is out of memory, or the session is closed"),
                    &error);
  napi_throw(env, error);
}

class Core : public Napi::ObjectWrap<Core> {
public:
  static Napi::Function Define(Napi::Env env) {
    return DefineClass(
        env, "Core",
        {InstanceMethod<&Core::Status>("status"), InstanceMethod<&Core::OpenSession>("openSession"),
         InstanceMethod<&Core::CloseSession>("closeSession"), InstanceMethod<&Core::Start>("start"),
         InstanceMethod<&Core::Call>("call"), InstanceMethod<&Core::Write>("write"),
         InstanceMethod<&Core::EndInput>("endInput"), InstanceMethod<&Core::Pause>("pause"),
         InstanceMethod<&Core::Signal>("signal"), InstanceMethod<&Core::Resize>("resize"),
         InstanceMethod<&Core::Answer>("answer"), InstanceMethod<&Core::Abort>("abort"),
         InstanceMethod<&Core::Restart>("restart"), InstanceMethod<&Core::Feed>("feed"),
         InstanceMethod<&Core::Report>("report"), InstanceMethod<&Core::Cut>("cut"),
         InstanceMethod<&Core::Reprobe>("reprobe"), InstanceMethod<&Core::KeepAlive>("keepAlive"),
         InstanceMethod<&Core::SetNetwork>("setNetwork")});
  }

  explicit Core(const Napi::CallbackInfo &info) : Napi::ObjectWrap<Core>(info) {
    Napi::Env env = info.Env();
    uv_loop_t *loop = nullptr;
    Link *link = new Link{env, {}};
    if (info[1].IsFunction() && napi_get_uv_event_loop(env, &loop) == napi_ok)
      core_ = link->core = qs_core_new(loop, Text(info[0]).c_str(), OnEvent, link);
    Require(env, core_ != nullptr);
    if (!core_) {
      delete link;
      return;
    }
    link->listener = Napi::Persistent(info[1].As<Napi::Function>());
    napi_async_init(env, nullptr, Napi::String::New(env, "QimingSandbox"), &link->context);
    napi_add_async_cleanup_hook(env, OnThreadEnd, link, &link->hook);
  }

private:
  using Info = const Napi::CallbackInfo &;

  Napi::Value Status(Info info) {
    char *text = qs_core_status(core_, Text(info[0]).c_str());
    Require(info.Env(), text != nullptr);
    Napi::Value status = text ? Napi::String::New(info.Env(), text) : info.Env().Undefined();
    std::free(text);
    return status;
  }
  void Reprobe(Info /*info*/) {
    qs_core_reprobe(core_);
  }
  void OpenSession(Info info) {
    Require(info.Env(), qs_core_open_session(core_, Id(info[0])));
  }
  void CloseSession(Info info) {
    Require(info.Env(), qs_core_close_session(core_, Id(info[0]), Id(info[1])));
  }
  void Start(Info info) {
    Require(info.Env(), qs_core_start(core_, Id(info[0]), Id(info[1]), Text(info[2]).c_str()));
  }
  void Call(Info info) {
    Require(info.Env(),
            qs_core_call(core_, Id(info[0]), Id(info[1]), Text(info[2]).c_str(), Bytes(info[3])));
  }
  void Write(Info info) {
    qs_core_write(core_, Id(info[0]), Bytes(info[1]));
  }
  void EndInput(Info info) {
    qs_core_end_input(core_, Id(info[0]));
  }
  void Pause(Info info) {
    bool paused = false;
    napi_get_value_bool(info.Env(), info[2], &paused);
    qs_core_pause(core_, Id(info[0]), static_cast<int>(Id(info[1])), paused);
  }
  void Signal(Info info) {
    qs_core_signal(core_, Id(info[0]), static_cast<unsigned>(Id(info[1])));
  }
  void Resize(Info info) {
    qs_core_resize(core_, Id(info[0]), static_cast<unsigned>(Id(info[1])),
                   static_cast<unsigned>(Id(info[2])));
  }
  void Answer(Info info) {
    qs_core_answer(core_, Id(info[0]), static_cast<unsigned>(Id(info[1])),
                   static_cast<unsigned>(Id(info[2])));
  }
  Napi::Value SetNetwork(Info info) {
    return Napi::Boolean::New(info.Env(),
                              qs_core_set_network(core_, Id(info[0]), Text(info[1]).c_str()));
  }
  void Cut(Info info) {
    qs_core_cut(core_, Id(info[0]));
  }
  void KeepAlive(Info info) {
    qs_core_keep_alive(core_, Id(info[0]), info[1].ToBoolean());
  }
  void Abort(Info info) {
    qs_core_abort(core_, Id(info[0]));
  }
  void Restart(Info info) {
    qs_core_restart(core_, Id(info[0]), Text(info[1]).c_str());
  }
  void Feed(Info info) {
    qs_core_feed(core_, Id(info[0]), static_cast<int>(Id(info[1])), Bytes(info[2]));
  }
  void Report(Info info) {
    qs_core_report(core_, Id(info[0]), Text(info[1]).c_str());
  }

  qs_core *core_ = nullptr;
};

Napi::Value CheckFileOp(const Napi::CallbackInfo &info) {
  char rule[1024];
  qs_bytes content = info[4].IsTypedArray() ? Bytes(info[4]) : qs_bytes{};
  if (info[4].IsTypedArray() && !content.data) content.data = "";
  bool refused =
      qs_check_encoded_file_op(Bytes(info[0]), Text(info[1]).c_str(), Text(info[2]).c_str(),
                               Text(info[3]).c_str(), content, rule, sizeof rule);
  return refused ? Napi::String::New(info.Env(), rule) : info.Env().Null();
}

Napi::Value ListSettings(const Napi::CallbackInfo &info) {
  qs_arena arena = {};
  qs_settings found = qs_list_settings(&arena, Text(info[0]).c_str(), Text(info[1]).c_str());
  Napi::Array list = Napi::Array::New(info.Env());
  for (uint32_t i = 0; i < found.count; i++) {
    Napi::Object setting = Napi::Object::New(info.Env());
    setting.Set("key", found.items[i].key);
    setting.Set("value", found.items[i].value);
    list.Set(i, setting);
  }
  Require(info.Env(), !arena.failed);
  qs_arena_free(&arena);
  return list;
}

Napi::Value Duplicate(const Napi::CallbackInfo &info) {
  return Napi::Number::New(info.Env(), qs_os_duplicate(static_cast<int>(Id(info[0]))));
}

Napi::Value NormaliseDomain(const Napi::CallbackInfo &info) {
  qs_arena arena = {};
  std::string given = Text(info[0]);
  const char *entry = given.c_str(), *problem = qs_normalise_domain(&arena, &entry);
  Napi::Object result = Napi::Object::New(info.Env());
  result.Set("entry", entry);
  if (problem) result.Set("problem", problem);
  Require(info.Env(), !arena.failed);
  qs_arena_free(&arena);
  return result;
}

Napi::Object Init(Napi::Env env, Napi::Object exports) {
  exports.Set("Core", Core::Define(env));
  exports.Set("checkFileOp", Napi::Function::New<CheckFileOp>(env, "checkFileOp"));
  exports.Set("listSettings", Napi::Function::New<ListSettings>(env, "listSettings"));
  exports.Set("duplicate", Napi::Function::New<Duplicate>(env, "duplicate"));
  exports.Set("normaliseDomain", Napi::Function::New<NormaliseDomain>(env, "normaliseDomain"));
  InitStore(env, exports);
  return exports;
}

} // namespace

NODE_API_MODULE(qiming_sandbox, Init)
