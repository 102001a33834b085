#include "table/cells/marks.h"

#include "base/numbers.h"
#include "text/unicode.h"

enum { LONGEST_MARK = 40 };

// Without the # and the final ! or ?, as Excel writes them in English and in other languages.
static const char *const errors[] = {"NULL",         "DIV/0",
                                     "VALUE",        "REF",
                                     "NAME",         "NUM",
                                     "N/A",          "NA",
                                     "N/A N/A",      "SPILL",
                                     "CALC",         "FIELD",
                                     "BLOCKED",      "CONNECT",
                                     "BUSY",         "UNKNOWN",
                                     "PYTHON",       "GETTING_DATA",
                                     "ERROR",        "WERT",
                                     "BEZUG",        "ZAHL",
                                     "NV",           "ÜBERLAUF",
                                     "NUL",          "VALEUR",
                                     "NOM",          "NOMBRE",
                                     "NULO",         "VALOR",
                                     "NOME",         "NÚM",
                                     "N/D",          "NULLO",
                                     "VALORE",       "RIF",
                                     "LEEG",         "DEEL/0",
                                     "WAARDE",       "VERW",
                                     "NAAM",         "GETAL",
                                     "N/B",          "SKÄRNING",
                                     "DIVISION/0",   "VÄRDEFEL",
                                     "REFERENS",     "NAMN",
                                     "OGILTIGT",     "SAKNAS",
                                     "VÆRDI",        "REFERENCE",
                                     "NAVN",         "I/T",
                                     "VERDI",        "TYHJÄ",
                                     "JAKO/0",       "ARVO",
                                     "VIITTAUS",     "NIMI",
                                     "LUKU",         "PUUTTUU",
                                     "ZERO",         "DZIEL/0",
                                     "ARG",          "ADR",
                                     "NAZWA",        "LICZBA",
                                     "DĚLENÍ_NULOU", "HODNOTA",
                                     "ODKAZ",        "NÁZEV",
                                     "ČÍSLO",        "NENÍ_K_DISPOZICI",
                                     "NULLA",        "ZÉRÓOSZTÓ",
                                     "ÉRTÉK",        "HIV",
                                     "NÉV",          "SZÁM",
                                     "HIÁNYZIK",     "BOŞ",
                                     "SAYI/0",       "DEĞER",
                                     "BAŞV",         "AD",
                                     "SAYI",         "YOK",
                                     "ПУСТО",        "ДЕЛ/0",
                                     "ЗНАЧ",         "ССЫЛКА",
                                     "ИМЯ",          "ЧИСЛО",
                                     "Н/Д"};

static bool is_libre_office_error(Span cell) {
    if (cell.length < 7 || cell.text[cell.length - 4] != ':')
        return false;
    const char *code = cell.text + cell.length - 3;
    const Span word = span_trim((Span){cell.text, cell.length - 4});
    return code[0] == '5' && is_digit(code[1]) && is_digit(code[2]) &&
           (span_is_any_case(word, "Err") || span_is_any_case(word, "Fehler") ||
            span_is_any_case(word, "Erro") || span_is_any_case(word, "Fout"));
}

bool is_error_value(Span cell) {
    if (cell.text[0] != '#' || cell.length > LONGEST_MARK)
        return is_libre_office_error(cell);
    cell = (Span){cell.text + 1, cell.length - 1};
    if (!span_take(&cell, "¡"))
        span_take(&cell, "¿");
    const bool has_sign = span_take_last(&cell, "!") || span_take_last(&cell, "?");
    char word[LONGEST_MARK] = "";
    memcpy(word, cell.text, cell.length);
    // #value and #AD are hashtags.
    static const char *const bare[] = {"NA", "NV", "SAKNAS", "YOK", "HIÁNYZIK", "ERROR"};
    bool may_be_error = has_sign || strpbrk(word, "/_");
    for (int i = 0; i < LENGTH_OF(bare); i++)
        may_be_error |= strcmp(word, bare[i]) == 0;
    for (int i = 0; i < LENGTH_OF(errors) && may_be_error; i++)
        if (utf8_compare_any_case(word, errors[i]) == 0)
            return true;
    return false;
}

// Among numbers, any language's error value will do, and so will a cell that was too narrow: #####.
static bool is_like_error_value(Span cell) {
    for (int i = 1; i < cell.length; i++)
        if (is_digit(cell.text[i]) && cell.text[i - 1] != '/')
            return false;
    return true;
}

static bool is_only_punctuation(Span cell) {
    static const char *const signs[] = {".", "-", "—", "–", "−", "‐", "…",
                                        "_", "*", "?", ":", "/", "·", " "};
    for (int i = 0; i < LENGTH_OF(signs) && cell.length > 0;)
        i = span_take(&cell, signs[i]) ? 0 : i + 1;
    return cell.length == 0;
}

// Letter case, brackets, spaces and punctuation apart. ND is absent: it is a value below a limit.
static bool is_word_for_nothing(Span cell) {
    static const char words[][16] = {
        "na",          "nan",         "nat",          "nanq",          "nanind",
        "nareal",      "nainteger",   "null",         "none",          "nil",
        "nodata",      "novalue",     "notavailable", "notapplicable", "notknown",
        "notrecorded", "notreported", "missing",      "unknown",       "unk",
        "unavailable", "undefined",   "blank",        "empty",         "sysmis"};
    char word[sizeof *words] = "";
    for (int i = 0, length = 0; i < cell.length; i++) {
        if (is_letter(cell.text[i]) && length + 1 < (int)sizeof word)
            word[length++] = (char)(cell.text[i] | 32);
        else if (!cell.text[i] || !strchr("./\\_+- ()[]<>%", cell.text[i]))
            return false;
        // Most words end the search here.
        if (length == 1 && !strchr("nmubes", word[0]))
            return false;
    }
    for (int i = 0; i < LENGTH_OF(words); i++)
        if (memcmp(word, words[i], sizeof word) == 0)
            return true;
    return false;
}

// The NaNs of Microsoft's C library, and MySQL's date for none.
static bool is_numeric_mark(Span cell) {
    if (span_is(cell, "0000-00-00") || span_is(cell, "0000-00-00 00:00:00"))
        return true;
    span_take(&cell, "-");
    if (!span_take(&cell, "1.#") && !span_take(&cell, "1,#"))
        return false;
    while (span_take_last(&cell, "0")) {
    }
    return span_is_any_case(cell, "QNAN") || span_is_any_case(cell, "SNAN") ||
           span_is_any_case(cell, "IND");
}

bool is_missing_mark(Span cell) {
    const char first = cell.text[0];
    if (cell.length > LONGEST_MARK)
        return false;
    if (is_letter(first))
        return is_word_for_nothing(cell) || span_is_any_case(cell, "k.A.") ||
               is_libre_office_error(cell);
    if (first == '#')
        return is_like_error_value(cell);
    // Stata and SAS have .a to .z.
    return is_numeric_mark(cell) ||
           (!is_digit(first) && ((first == '.' && cell.length == 2 && is_letter(cell.text[1])) ||
                                 is_only_punctuation(cell) || is_word_for_nothing(cell)));
}
