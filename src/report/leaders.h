// The few items with the highest scores, which is all that a page shows of a long list.
#pragma once

enum { MAX_LEADERS = 20 };

// Start with {.most = N}. They are kept highest first, and the earliest of equals first.
typedef struct {
    int max, count;
    int items[MAX_LEADERS];
    float scores[MAX_LEADERS]; // so that rounding in sums over ranks does not reorder ties
} Leaders;

static inline void leaders_offer(Leaders *leaders, int item, double score) {
    int place = leaders->count;
    leaders->count += leaders->count < leaders->max;
    for (; place > 0 && leaders->scores[place - 1] < (float)score; place--) {
        if (place < leaders->max) {
            leaders->items[place] = leaders->items[place - 1];
            leaders->scores[place] = leaders->scores[place - 1];
        }
    }
    if (place < leaders->max) {
        leaders->items[place] = item;
        leaders->scores[place] = (float)score;
    }
}
