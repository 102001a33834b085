// The few items with the highest scores.
#pragma once

enum { MAX_TOP_ITEMS = 20 };

// Start with {.max = N}. They are kept highest first, and the earliest of equals first.
typedef struct {
    int max, count;
    int items[MAX_TOP_ITEMS];
    float scores[MAX_TOP_ITEMS]; // so that rounding in sums over ranks does not reorder ties
} TopItems;

static inline void top_items_offer(TopItems *top, int item, double score) {
    int place = top->count;
    top->count += top->count < top->max;
    for (; place > 0 && top->scores[place - 1] < (float)score; place--) {
        if (place < top->max) {
            top->items[place] = top->items[place - 1];
            top->scores[place] = top->scores[place - 1];
        }
    }
    if (place < top->max) {
        top->items[place] = item;
        top->scores[place] = (float)score;
    }
}
