/* Memory in large pages, where the system has them. A fit hops about in some 20 MB, which is far more than
 * the processor keeps the addresses of when it comes in small pages. */
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 2 << 20 };

static inline void *allocate_pages(size_t size) {
    void *pages = aligned_alloc(PAGE, size);
#ifdef MADV_HUGEPAGE
    if (pages) madvise(pages, size, MADV_HUGEPAGE);
#endif
    return pages;
}
