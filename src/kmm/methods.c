#include "kmm/methods.h"

extern const WeightingMethod exact_method, ens_method, ens_train_method, vfkmm_method,
    evfkmm_method, landmark_method, learned_exact_method, learned_vfkmm_method,
    learned_evfkmm_method;

const WeightingMethod *const weighting_methods[] = {&exact_method,          &ens_method,
                                                    &ens_train_method,      &vfkmm_method,
                                                    &evfkmm_method,         &landmark_method,
                                                    &learned_exact_method,  &learned_vfkmm_method,
                                                    &learned_evfkmm_method, NULL};

const WeightingMethod *weighting_method_find(KmmMethod name, KmmKernel kernel) {
    const WeightingMethod *const *row = weighting_methods;
    while (*row && ((*row)->name != name || (*row)->kernel != kernel))
        row++;
    return *row;
}
