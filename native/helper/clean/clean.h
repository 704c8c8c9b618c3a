/* The role that lists and removes cache layers, on every system. */
#ifndef QS_HELPER_CLEAN_CLEAN_H
#define QS_HELPER_CLEAN_CLEAN_H

/* `request` is the JSON of a CleanRequest, and the output that of a list of Layer, both in
 * lib/addon/cache-layers.ts. Returns 0 if the output is whole, even where a layer could not be
 * removed. */
int qs_clean_main(const char *request);

#endif
