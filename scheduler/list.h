/* An intrusive, circular, doubly linked list. The head is a link too. */
#pragma once

struct link {
    struct link *next, *prev;
};

/* Makes an empty list, or a link that is in none. */
static inline void list_init(struct link *link)
{
    link->next = link->prev = link;
}

static inline bool list_empty(const struct link *list)
{
    return list->next == list;
}

static inline void list_append(struct link *list, struct link *link)
{
    struct link *last = list->prev;
    link->next = list;
    link->prev = last;
    last->next = list->prev = link;
}

/* Safe to repeat. */
static inline void list_remove(struct link *link)
{
    struct link *next = link->next, *prev = link->prev;
    prev->next = next;
    next->prev = prev;
    list_init(link);
}

static inline struct link *list_pop(struct link *list)
{
    struct link *first = list->next;
    list->next = first->next;
    list->next->prev = list;
    list_init(first);
    return first;
}

/* Moves all of `from` to the end of `list`. */
static inline void list_splice(struct link *list, struct link *from)
{
    if (list_empty(from))
        return;
    from->next->prev = list->prev;
    list->prev->next = from->next;
    from->prev->next = list;
    list->prev = from->prev;
    list_init(from);
}

/* The body may remove `each`, but no other link. */
#define LIST_EACH(each, list)                                                         \
    for (struct link *each = (list)->next, *each##_next = each->next; each != (list); \
         each = each##_next, each##_next = each->next)
