#include "os/win32/places.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "os/win32/links.h"
#include "policy/path.h"
#include "policy/windows_path.h"

#include <winternl.h>

enum { LONGEST_NAME = 255 };

int qs_errno_unless(bool done) {
  return done ? 0 : qs_errno_of(GetLastError());
}

static int errno_of_status(NTSTATUS status) {
  /* Win32 calls this "access denied", but the entry is only waiting for its last reader. */
  const NTSTATUS delete_pending = (NTSTATUS)0xC0000056;
  if (status >= 0) return 0;
  return status == delete_pending ? ENOENT : qs_errno_of(RtlNtStatusToDosError(status));
}

uint64_t qs_unix_ns(int64_t file_time) {
  return ((uint64_t)file_time - 116444736000000000) * 100;
}

int qs_state_of(HANDLE entry, qs_state *state) {
  BY_HANDLE_FILE_INFORMATION about;
  FILE_BASIC_INFO basic;
  FILE_ATTRIBUTE_TAG_INFO reparse = {0};
  if (!GetFileInformationByHandle(entry, &about) ||
      !GetFileInformationByHandleEx(entry, FileBasicInfo, &basic, sizeof basic) ||
      (about.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT &&
       !GetFileInformationByHandleEx(entry, FileAttributeTagInfo, &reparse, sizeof reparse)))
    return qs_errno_unless(false);
  DWORD attributes = about.dwFileAttributes;
  qs_entry_type type = qs_is_link(attributes, reparse.ReparseTag)      ? QS_LINK
                       : IsReparseTagNameSurrogate(reparse.ReparseTag) ? QS_SPECIAL
                       : attributes & FILE_ATTRIBUTE_DIRECTORY         ? QS_FOLDER
                                                                       : QS_FILE;
  /* FAT has no time of change. */
  LARGE_INTEGER changed = basic.ChangeTime.QuadPart ? basic.ChangeTime : basic.LastWriteTime;
  *state = (qs_state){
      .type = type,
      .mode = type == QS_FILE && attributes & FILE_ATTRIBUTE_READONLY ? 0555 : 0777,
      .size = type == QS_FILE ? (uint64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow : 0,
      .inode = (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow,
      .links = about.nNumberOfLinks,
      .modified_ns = qs_unix_ns(basic.LastWriteTime.QuadPart),
      .changed_ns = qs_unix_ns(changed.QuadPart)};
  return 0;
}

/* ---- Opening ---- */

typedef struct {
  SECURITY_DESCRIPTOR descriptor;
  DWORD acl[(sizeof(ACL) + sizeof(ACCESS_ALLOWED_ACE) + SECURITY_MAX_SID_SIZE) / sizeof(DWORD)];
} private_access;

static bool describe_private(private_access *access) {
  struct {
    TOKEN_USER token;
    BYTE sid[SECURITY_MAX_SID_SIZE];
  } user;
  HANDLE token = NULL;
  DWORD size;
  PACL acl = (PACL)access->acl;
  bool done =
      OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token) &&
      GetTokenInformation(token, TokenUser, &user, sizeof user, &size) &&
      InitializeAcl(acl, sizeof access->acl, ACL_REVISION) &&
      AddAccessAllowedAceEx(acl, ACL_REVISION, OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE,
                            FILE_ALL_ACCESS, user.token.User.Sid) &&
      InitializeSecurityDescriptor(&access->descriptor, SECURITY_DESCRIPTOR_REVISION) &&
      SetSecurityDescriptorDacl(&access->descriptor, TRUE, acl, FALSE) &&
      SetSecurityDescriptorControl(&access->descriptor, SE_DACL_PROTECTED, SE_DACL_PROTECTED);
  qs_close(&token);
  return done;
}

/* A backslash would start another part, and a colon a stream. */
static int check_name(const qs_place *place) {
  if (place->arena.failed) return ENOMEM;
  if (wcslen(place->name) > LONGEST_NAME) return ENAMETOOLONG;
  return wcspbrk(place->name, L"\\:") ? ENOENT : 0;
}

static int check_long_name(qs_place *place, HANDLE entry) {
  if (!wcschr(place->name, L'~')) return 0;
  const char *real = qs_final_path(&place->arena, entry);
  const wchar_t *name = qs_wide(&place->arena, real ? qs_path_name(real) : "");
  if (place->arena.failed) return ENOMEM;
  return CompareStringOrdinal(name, -1, place->name, -1, TRUE) == CSTR_EQUAL ? 0 : ELOOP;
}

int qs_open_place(qs_place *place, DWORD access, qs_opening opening, HANDLE *entry) {
  static const ULONG kinds[] = {0, FILE_NON_DIRECTORY_FILE, FILE_DIRECTORY_FILE,
                                FILE_DIRECTORY_FILE};
  private_access owner;
  IO_STATUS_BLOCK io;
  bool is_private = opening == QS_NEW_PRIVATE_FOLDER;
  int error = check_name(place);
  *entry = NULL;
  if (!error && is_private) error = qs_errno_unless(describe_private(&owner));
  if (error) return error;
  USHORT size = (USHORT)(wcslen(place->name) * sizeof(wchar_t));
  UNICODE_STRING name = {size, size, (wchar_t *)place->name};
  OBJECT_ATTRIBUTES object = {.Length = sizeof object,
                              .RootDirectory = place->folder,
                              .ObjectName = &name,
                              .Attributes = OBJ_CASE_INSENSITIVE,
                              .SecurityDescriptor = is_private ? &owner.descriptor : NULL};
  error = errno_of_status(NtCreateFile(
      entry, access | FILE_READ_ATTRIBUTES | SYNCHRONIZE, &object, &io, NULL, FILE_ATTRIBUTE_NORMAL,
      QS_SHARE_ALL, opening == QS_EXISTING ? FILE_OPEN : FILE_CREATE,
      kinds[opening] | FILE_OPEN_REPARSE_POINT | FILE_SYNCHRONOUS_IO_NONALERT, NULL, 0));
  if (error)
    *entry = NULL;
  else if (opening == QS_EXISTING && (error = check_long_name(place, *entry)) != 0)
    qs_close(entry);
  return error;
}

static int descend(qs_place *place) {
  HANDLE next;
  qs_state state = {0};
  int error = qs_open_place(place, 0, QS_EXISTING, &next);
  if (!error) error = qs_state_of(next, &state);
  qs_close(&place->folder);
  place->folder = next;
  return error || state.type == QS_FOLDER ? error : state.type == QS_LINK ? ELOOP : ENOTDIR;
}

/* Goes down all of `folders` in one call, which Windows 10 refuses at any reparse point. Returns
 * false if they have to be opened one by one, as they do if one may have an 8.3 name. */
static bool descend_at_once(qs_place *place, const char *folders) {
  enum { DONT_REPARSE = 0x1000 };
  HANDLE next;
  IO_STATUS_BLOCK io;
  wchar_t *wide = qs_wide(&place->arena, folders);
  size_t size = wcslen(wide) * sizeof *wide;
  if (size == 0 || size > UINT16_MAX || strpbrk(folders, "~:\\")) return false;
  for (wchar_t *at = wide; *at; at++)
    if (*at == L'/') *at = L'\\';
  UNICODE_STRING name = {(USHORT)size, (USHORT)size, wide};
  OBJECT_ATTRIBUTES object = {.Length = sizeof object,
                              .RootDirectory = place->folder,
                              .ObjectName = &name,
                              .Attributes = OBJ_CASE_INSENSITIVE | DONT_REPARSE};
  if (NtCreateFile(&next, FILE_READ_ATTRIBUTES, &object, &io, NULL, 0, QS_SHARE_ALL, FILE_OPEN,
                   FILE_DIRECTORY_FILE, NULL, 0) < 0)
    return false;
  qs_close(&place->folder);
  place->folder = next;
  return true;
}

int qs_find_place(const char *path, qs_place *place) {
  *place = (qs_place){.name = L""};
  size_t volume = qs_volume_length(path);
  if (volume == 0) return ENOENT;
  place->folder = qs_open_entry(qs_arena_slice(&place->arena, path, volume), FILE_READ_ATTRIBUTES,
                                QS_SHARE_ALL, OPEN_EXISTING);
  int error = qs_errno_unless(place->folder != NULL);
  const char *rest = path + volume, *last = strrchr(path, '/');
  if (!error && last > rest &&
      descend_at_once(place, qs_arena_slice(&place->arena, rest + 1, (size_t)(last - rest - 1))))
    rest = last;
  wchar_t *slash = qs_wide(&place->arena, rest);
  while (!error && *slash) {
    place->name = slash + 1;
    if ((slash = wcschr(slash + 1, L'/')) == NULL) break;
    *slash = L'\0';
    error = descend(place);
    *slash = L'/';
  }
  return place->arena.failed ? ENOMEM : error;
}

int qs_leave_place(qs_place *place, HANDLE entry, int error) {
  qs_close(&entry);
  qs_close(&place->folder);
  qs_arena_free(&place->arena);
  return error;
}

/* ---- Renaming ---- */

int qs_rename_to_place(HANDLE entry, qs_place *place, bool replace) {
  /* Only the driver kit declares these. Win32's own call takes no folder. */
  enum { RENAME = 10, RENAME_EX = 65, REPLACE = 1, EVEN_IF_OPEN = 2, EVEN_IF_READ_ONLY = 0x40 };
  typedef NTSTATUS(NTAPI * setter)(HANDLE, IO_STATUS_BLOCK *, void *, ULONG, int);
  struct {
    ULONG flags;
    HANDLE folder;
    ULONG name_size;
    wchar_t name[LONGEST_NAME];
  } order = {REPLACE | EVEN_IF_OPEN | EVEN_IF_READ_ONLY, place->folder, 0, {0}};
  IO_STATUS_BLOCK io;
  setter set = (setter)qs_find_function(L"ntdll.dll", "NtSetInformationFile");
  int error = set ? check_name(place) : ENOSYS;
  if (error) return error;
  order.name_size = (ULONG)(wcslen(place->name) * sizeof(wchar_t));
  memcpy(order.name, place->name, order.name_size);
  if (replace && set(entry, &io, &order, sizeof order, RENAME_EX) >= 0) return 0;
  order.flags = replace ? REPLACE : 0;
  return errno_of_status(set(entry, &io, &order, sizeof order, RENAME));
}
