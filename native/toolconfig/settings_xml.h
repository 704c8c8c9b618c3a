/* The "xml" format of settings.h: Maven's settings.xml and toolchains.xml. */
#ifndef QS_TOOLCONFIG_SETTINGS_XML_H
#define QS_TOOLCONFIG_SETTINGS_XML_H

#include "base/buffer.h"
#include "toolconfig/settings_list.h"

/* Appends the copy to `out`: a document with every element closed, or nothing if `text` has no
 * element. Adds each element's text to `found`, in `arena`, unless `found` is NULL. */
void qs_copy_xml_settings(qs_arena *arena, const char *text, qs_settings *found, qs_buffer *out);

#endif
