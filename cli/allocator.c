/* Read by jemalloc. A thread of its own returns freed pages, so that no worker stops to do it. */
__attribute__((visibility("default"))) const char *malloc_conf =
    "background_thread:true,max_background_threads:1";
