#include "encode/column_roles.h"

#include "text/span.h"

enum { MAX_WORDS = 16 };

typedef struct {
    int count;
    Span of[MAX_WORDS];
} Words;

static bool is_capital(char letter) {
    return letter >= 'A' && letter <= 'Z';
}

static Words words_of(const char *name) {
    Words words = {0};
    for (const char *at = name; *at; at++) {
        if (!is_letter(*at))
            continue;
        const bool is_new =
            at == name || !is_letter(at[-1]) || (is_capital(*at) && !is_capital(at[-1]));
        if (is_new && words.count == MAX_WORDS)
            break;
        if (is_new)
            words.of[words.count++] = (Span){at, 0};
        words.of[words.count - 1].length++;
    }
    return words;
}

// `list` is words between spaces, with one at each end.
static bool is_among(Span word, const char *list) {
    for (const char *at = list; at[1]; at = strchr(at + 1, ' '))
        if (strncasecmp(at + 1, word.text, word.length) == 0 && at[1 + word.length] == ' ')
            return true;
    return false;
}

static bool has_word(Words words, const char *list) {
    for (int i = 0; i < words.count; i++)
        if (is_among(words.of[i], list))
            return true;
    return false;
}

bool is_named_like_id(const char *name) {
    const Words words = words_of(name);
    if (words.count == 0)
        return false;
    return has_word(words, " id uid uuid guid rowid userid seqn ") ||
           is_among(words.of[words.count - 1], " key nbr no nr number idx serial ") ||
           (words.count == 1 && is_among(words.of[0], " index row "));
}

bool is_named_like_unit(const char *name) {
    const Words words = words_of(name);
    return words.count > 0 && words.count <= 1 + has_word(words, " code num ") &&
           is_among(words.of[0], " patient subject participant respondent person user customer "
                                 "client account household family student school classroom clinic "
                                 "hospital site centre center store shop branch firm company "
                                 "village county state cluster psu pid hhid ");
}

bool is_named_like_period(const char *name) {
    const Words words = words_of(name);
    if (words.count == 0 || words.count > 3 || has_word(words, " per last next age "))
        return false;
    return is_among(words.of[words.count - 1],
                    " year yr quarter month mnth week day date datetime timestamp stamp ts at "
                    "period batch wave cycle fold split ");
}

bool is_named_like_day(const char *name) {
    const Words words = words_of(name);
    return has_word(words, " day dom doy mday yday dayofmonth dayofyear date week weekofyear ") &&
           !has_word(words, " per last next age since hour time birth ");
}

bool is_named_like_source(const char *name) {
    const Words words = words_of(name);
    return words.count <= 2 &&
           has_word(words, " split set subset dataset partition table file filename source src ");
}

bool is_named_like_trait(const char *name) {
    const Words words = words_of(name);
    return !is_named_like_id(name) &&
           (has_word(words,
                     " age sex gender race ethnicity birth birthday birthdate birthyear born "
                     "dob yob built vintage ") ||
            (has_word(words, " model ") && has_word(words, " year yr ")));
}
