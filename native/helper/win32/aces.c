#include "helper/win32/aces.h"

#include <bcrypt.h>
#include <string.h>

#include "helper/win32/account/reclaim.h"
#include "plans/win32_acl.h"
#include "policy/path.h"

enum { DEEPEST = 400, READING = READ_CONTROL | FILE_READ_ATTRIBUTES };

const char *qs_sid_for(qs_arena *arena, const char *salt, qs_effect effect, const char *group) {
  const char *text = qs_arena_format(arena, "%s %d %s", salt, effect, group);
  BCRYPT_ALG_HANDLE sha = NULL;
  unsigned long h[8] = {0};
  if (BCryptOpenAlgorithmProvider(&sha, BCRYPT_SHA256_ALGORITHM, NULL, 0) != 0 ||
      BCryptHash(sha, NULL, 0, (PUCHAR)text, (ULONG)strlen(text), (PUCHAR)h, sizeof h) != 0)
    arena->failed = true;
  if (sha) BCryptCloseAlgorithmProvider(sha, 0);
  if (!qs_effects[effect].by_capability)
    return qs_arena_format(arena, "S-1-5-21-%lu-%lu-%lu-%lu", h[0], h[1], h[2], h[3]);
  return qs_arena_format(arena, "S-1-15-3-1024-%lu-%lu-%lu-%lu-%lu-%lu-%lu-%lu", h[0], h[1], h[2],
                         h[3], h[4], h[5], h[6], h[7]);
}

/* An open file or folder. */
typedef struct {
  HANDLE handle;
  PSID owner;
  PACL acl; /* NULL if it has none, as on FAT, and everybody may do everything */
  SECURITY_DESCRIPTOR_CONTROL control;
  qs_acl_kind kind;
  bool is_link, may_change;
} object;

static bool open_object(qs_arena *arena, const char *path, object *o) {
  const SECURITY_INFORMATION parts = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
  BY_HANDLE_FILE_INFORMATION about;
  BOOL present, defaulted;
  DWORD size = 0, revision;
  *o = (object){.handle = qs_open_real(path, READING | WRITE_DAC, QS_SHARE_ALL, OPEN_EXISTING)};
  o->may_change = o->handle != NULL;
  if (!o->handle) o->handle = qs_open_real(path, READING, QS_SHARE_ALL, OPEN_EXISTING);
  if (!o->handle) return false;
  GetKernelObjectSecurity(o->handle, parts, NULL, 0, &size);
  PSECURITY_DESCRIPTOR descriptor = qs_arena_alloc(arena, size + 1);
  if (!descriptor || !GetFileInformationByHandle(o->handle, &about) ||
      !GetKernelObjectSecurity(o->handle, parts, descriptor, size, &size) ||
      !GetSecurityDescriptorControl(descriptor, &o->control, &revision) ||
      !GetSecurityDescriptorOwner(descriptor, &o->owner, &defaulted) ||
      !GetSecurityDescriptorDacl(descriptor, &present, &o->acl, &defaulted))
    return false;
  if (!present) o->acl = NULL;
  o->is_link = about.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT &&
               qs_real_disk.look(&qs_real_disk, arena, path).type == QS_LINK;
  o->kind = about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? QS_ACL_OF_FOLDER
            : about.nNumberOfLinks > 1                        ? QS_ACL_OF_LINKED_FILE
                                                              : QS_ACL_OF_FILE;
  return true;
}

/* What the user cannot even look at may be the work of the account whose ACE this is. The caller
 * closes the handle, also after a failure. */
static bool open_reclaimed(qs_arena *arena, const char *path, qs_acl_entry entry, object *o) {
  bool opened = open_object(arena, path, o);
  if (opened ? !qs_is_account(o->owner) : GetLastError() != ERROR_ACCESS_DENIED) return opened;
  qs_close(&o->handle);
  return qs_reclaim(path, opened ? o->owner : (PSID)entry.sid) && open_object(arena, path, o);
}

/* Unlike SetSecurityInfo this changes nothing below a folder. That call works out every ACL there
 * anew, and gives a file that had none an ACL that shuts the user out. */
static bool write_acl(object *o, const void *acl) {
  const SECURITY_DESCRIPTOR_CONTROL kept =
      SE_DACL_PROTECTED | SE_DACL_AUTO_INHERITED | SE_DACL_AUTO_INHERIT_REQ;
  SECURITY_DESCRIPTOR_CONTROL control = o->control;
  SECURITY_DESCRIPTOR descriptor;
  if (acl == o->acl) return true;
  SetLastError(acl ? ERROR_ACCESS_DENIED : ERROR_INVALID_ACL);
  if (!acl || !o->may_change) return false;
  o->acl = (PACL)acl;
  /* The kernel keeps the first of these bits only when it is given the second. */
  if (control & SE_DACL_AUTO_INHERITED) control |= SE_DACL_AUTO_INHERIT_REQ;
  return InitializeSecurityDescriptor(&descriptor, SECURITY_DESCRIPTOR_REVISION) &&
         SetSecurityDescriptorDacl(&descriptor, TRUE, o->acl, FALSE) &&
         SetSecurityDescriptorControl(&descriptor, kept, control & kept) &&
         SetKernelObjectSecurity(o->handle, DACL_SECURITY_INFORMATION, &descriptor);
}

/* Makes all below `folder`, whose ACL is `above`, agree with it about one ACE. It follows no link.
 * Returns the last cause for which an entry that can be looked at does not agree, or 0. */
static DWORD hand_down(const char *folder, const void *above, qs_acl_entry entry, int depth) {
  qs_arena arena = {0};
  qs_strings names = qs_real_disk.list(&qs_real_disk, &arena, folder, QS_ALL_NAMES);
  DWORD cause = arena.failed ? ERROR_NOT_ENOUGH_MEMORY : 0;
  for (size_t i = 0; i < names.count; i++) {
    qs_arena scratch = {0};
    const char *path = qs_path_join(&scratch, folder, names.items[i]);
    object o;
    bool opened = open_reclaimed(&scratch, path, entry, &o);
    if (!opened && qs_is_account(o.owner)) cause = ERROR_ACCESS_DENIED;
    if (opened && o.acl &&
        !write_acl(&o, qs_acl_below(&scratch, o.acl, entry, o.kind,
                                    o.control & SE_DACL_PROTECTED ? NULL : above)))
      cause = GetLastError();
    qs_close(&o.handle);
    if (opened && o.kind == QS_ACL_OF_FOLDER && !o.is_link) {
      DWORD below =
          depth < DEEPEST ? hand_down(path, o.acl, entry, depth + 1) : ERROR_FILENAME_EXCED_RANGE;
      if (below) cause = below;
    }
    if (scratch.failed) cause = ERROR_NOT_ENOUGH_MEMORY;
    qs_arena_free(&scratch);
  }
  qs_arena_free(&arena);
  return cause;
}

static bool change(qs_arena *arena, const char *path, object *o, qs_acl_entry entry,
                   qs_ace_action action) {
  const qs_effect_info *info = &qs_effects[entry.effect];
  bool removes = action == QS_REMOVE_ACE;
  SetLastError(ERROR_NOT_SUPPORTED);
  if (!o->acl) return action != QS_CHECK_ACE && (!info->denies || removes);
  const void *edited = qs_acl_with(arena, o->acl, entry, o->kind, !removes);
  if (action == QS_CHECK_ACE) return edited == o->acl;
  if (action == QS_ADD_ACE && edited == o->acl) return true;
  if (!write_acl(o, edited)) return false;
  /* A removal that was cut short has left the ACE below a folder that no longer has it. */
  if (o->kind != QS_ACL_OF_FOLDER || o->is_link || !info->inherited || !o->may_change ||
      (entry.effect == QS_GRANT_TO_CREATE && !removes))
    return true;
  SetLastError(hand_down(path, o->acl, entry, 0));
  return GetLastError() == 0 || !info->denies || removes;
}

bool qs_change_acl(const char *path, qs_effect effect, const char *sid, qs_ace_action action) {
  qs_arena arena = {0};
  qs_acl_entry entry = {effect, qs_parse_sid(&arena, sid)};
  object o = {0};
  bool done = entry.sid &&
              (action == QS_CHECK_ACE ? open_object(&arena, path, &o)
                                      : open_reclaimed(&arena, path, entry, &o)) &&
              change(&arena, path, &o, entry, action);
  qs_close(&o.handle);
  DWORD cause = GetLastError();
  qs_arena_free(&arena);
  SetLastError(cause);
  return done;
}
