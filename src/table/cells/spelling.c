#include "table/cells/spelling.h"

#include "text/number_text.h"
#include "text/time_text.h"

#include <utf8proc.h>

enum { LONGEST_FOLDED = 256, EXACT_DIGITS = 15 };

int truth_of(Span word) {
    static const char *const words[][2] = {{"false", "true"},
                                           {"0", "1"},
                                           {"f", "t"},
                                           {"n", "y"},
                                           {"no", "yes"},
                                           {"off", "on"},
                                           {"falsch", "wahr"},
                                           {"nein", "ja"},
                                           {"faux", "vrai"},
                                           {"non", "oui"},
                                           {"falso", "verdadero"},
                                           {"onwaar", "waar"},
                                           {"falso", "vero"},
                                           {"falso", "verdadeiro"}};
    for (int i = 0; i < LENGTH_OF(words); i++)
        for (int truth = 0; truth < 2; truth++)
            if (span_is_any_case(word, words[i][truth]))
                return truth;
    return -1;
}

static uint64_t key_of_value(double value, uint64_t kind) {
    uint64_t bits;
    value += 0.0;
    memcpy(&bits, &value, sizeof bits);
    return mix_bits(mix_bits(bits) + kind);
}

static bool is_word_letter(int32_t code) {
    return code > 0x7f || is_letter((char)code);
}

// Ignores case, accents, spaces, the style of letters, quotes and dashes, and a final point.
static uint64_t key_of_words(Span name) {
    const utf8proc_option_t plainly =
        UTF8PROC_CASEFOLD | UTF8PROC_COMPAT | UTF8PROC_DECOMPOSE | UTF8PROC_IGNORE | UTF8PROC_LUMP;
    int32_t codes[LONGEST_FOLDED];
    const int64_t count =
        utf8proc_decompose((const uint8_t *)name.text, name.length, codes, LONGEST_FOLDED, plainly);
    if (count < 0 || count > LONGEST_FOLDED)
        return span_hash(name);
    uint64_t hash = 0;
    for (int i = 0; i < count; i++) {
        const int32_t code = codes[i] == u'“' || codes[i] == u'”' ? '"' : codes[i];
        const bool is_last = i == count - 1;
        // Other scripts' marks are vowels or change the sound, so they count.
        const bool is_accent = code >= 0x300 && code < 0x370;
        const bool joins_words = (code == '_' || code == '-') && i > 0 && !is_last &&
                                 is_word_letter(codes[i - 1]) && is_word_letter(codes[i + 1]);
        if (!is_accent && !joins_words && code != ' ' && !(code == '.' && is_last))
            hash = mix_bits(hash + code + 1);
    }
    return hash;
}

static uint64_t key_of(const Spellings *spellings, Span name) {
    const int truth = spellings->has_truths ? truth_of(name) : -1;
    if (truth >= 0)
        return key_of_value(truth, 1);
    double value, other;
    if (number_parse(name, &value)) {
        while (name.length > 1 && span_take(&name, "0")) {
        }
        return name.length <= EXACT_DIGITS || fabs(value) < 1e15 ? key_of_value(value, 1)
                                                                 : span_hash(name);
    }
    const bool is_plain_time =
        time_parse(name, false, &value) && time_parse(name, true, &other) && value == other;
    return is_plain_time ? key_of_value(value, 2) : key_of_words(name);
}

static bool has_letter(const LevelSet *levels, char letter) {
    for (const Level *level = levels->levels; level < levels->levels + levels->count; level++)
        if (level->name.length == 1 && (level->name.text[0] | 32) == letter)
            return true;
    return false;
}

// Beside them there may be a level or two such as "unknown", but not 2, or the M of F and M.
static bool say_yes_and_no(const LevelSet *levels) {
    int found[3] = {0};
    double value;
    for (const Level *level = levels->levels; level < levels->levels + levels->count; level++) {
        const int truth = truth_of(level->name);
        found[truth + 1]++;
        if (truth < 0 &&
            (found[0] > 2 || level->name.length == 1 || number_parse(level->name, &value)))
            return false;
    }
    // Beside Y and N, a lone T is something else.
    return found[1] > 0 && found[2] > 0 &&
           (found[1] == found[2] || has_letter(levels, 't') == has_letter(levels, 'f'));
}

void spellings_index(const LevelSet *levels, Spellings *spellings) {
    spellings->is_built = true;
    spellings->has_truths = levels->count > 0 && say_yes_and_no(levels);
    LevelSet *keys = &spellings->keys;
    for (int i = 0; i < levels->count; i++) {
        const uint64_t key = key_of(spellings, levels->levels[i].name);
        const int group = levels_add(keys, (Span){(const char *)&key, sizeof key}, 1);
        if (group >= 0)
            keys->levels[group].value = keys->levels[group].count == 1 ? i : -1;
    }
}

int spellings_group(const Spellings *spellings, Span name) {
    const uint64_t key = key_of(spellings, name);
    return levels_find(&spellings->keys, (Span){(const char *)&key, sizeof key});
}

int spellings_find(const Spellings *spellings, Span name) {
    const int group = spellings_group(spellings, name);
    return group < 0 ? -1 : (int)spellings->keys.levels[group].value;
}

bool spellings_are_safe(const Spellings *spellings, Span name) {
    int letters = 0, digits = 0, inner_capitals = 0;
    for (int i = 0; i < name.length; i++) {
        inner_capitals += i > 0 && name.text[i] >= 'A' && name.text[i] <= 'Z' &&
                          name.text[i - 1] >= 'a' && name.text[i - 1] <= 'z';
        letters += is_word_letter((unsigned char)name.text[i]);
        digits += is_digit(name.text[i]);
    }
    return (spellings->has_truths && truth_of(name) >= 0) ||
           (letters >= 3 && digits + inner_capitals == 0);
}

void spellings_release(Spellings *spellings) {
    levels_release(&spellings->keys);
}
