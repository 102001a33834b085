// Whether a checkpoint belongs to this job. Its identity is a JSON object of all that decides the
// result: settings, and fingerprints of the data.
#pragma once

#include "store/json.h"

// Under this key an identity may hold what release 0.1 would have written in place of some of its
// values, such as fingerprints that were computed in another way. A null there is not compared.
#define IDENTITY_IN_0_1 "in release 0.1"
// True among those if these tables have something that release 0.1 read in another way, such as a
// fill value or a row of totals. That explains other fingerprints.
#define IDENTITY_IS_CLEANED "cleaned"
// True among those if a folder's rows now come in another order.
#define IDENTITY_IS_REORDERED "reordered"

// Refuses, naming every key that differs or that only one side has. A key that is absent equals
// null, false, "" and [], so a new setting must have one of those where it changes nothing.
Status identity_require_same(const char *checkpoint_path, json_t *saved, json_t *current);

// What a command meant in release 0.1 and no longer does.
typedef enum {
    SAME_METHOD,
    WAS_GAUSSIAN,
    WAS_HYBRID,
    WAS_LEARNED_MASKER,
    WAS_EXACT_TEST,
    WAS_CHOSEN_OTHERWISE,
    WAS_NETWORKS_ALONE,
    WAS_UNCLEANED,
    WAS_REALIGNED,
    WAS_IN_NATURAL_ORDER,
} MethodChange;

// The same check for an identity of release 0.1, which it alters. If the method has changed, only
// what no method decides is compared. That release's first builds had other defaults than its last.
Status identity_require_same_in_0_1(const char *checkpoint_path, json_t *saved,
                                    bool is_of_first_builds, json_t *current, MethodChange *change);

// What the saved job did, and the flag that would resume it.
const char *method_change_text(MethodChange change);
