#include "table/rows/words.h"

#include "text/unicode.h"

#include <stdio.h>

// Each list ends in a bar.
static const char totals[] =
    "total|totals|grand total|grandtotal|subtotal|sub-total|sub total|subtotals|sum|sums|summe|"
    "gesamt|insgesamt|zusammen|gesamtsumme|gesamtergebnis|ergebnis|zwischensumme|totaal|eindtotaal|"
    "subtotaal|totale|totali|totales|totaux|total général|sous-total|somme|suma|soma|summa|totalt|"
    "i alt|yhteensä|razem|ogółem|celkem|összesen|toplam|jumlah|итого|всего|合計|総計|小計|計|合计|"
    "总计|小计|總計|합계|총계|소계|المجموع|";
static const char summaries[] =
    "all|overall|alle|tous|ensemble|todos|全体|mean|average|avg|median|min|minimum|max|maximum|"
    "count|n|std|sd|stdev|25%|50%|75%|mittelwert|durchschnitt|moyenne|media|média|promedio|"
    "gemiddelde|среднее|平均|평균|";
static const char headings[] =
    "source|sources|data source|note|notes|footnote|footnotes|nb|legend|copyright|©|generated|"
    "exported|downloaded|created|printed|last updated|end of|confidential|quelle|anmerkung|"
    "anmerkungen|hinweis|stand|fuente|fonte|nota|notas|bron|källa|remarque|источник|注|出典|資料|"
    "来源|";

enum { LONGEST_WORD = 40 };

static bool is_among(const char *list, Span word) {
    char text[LONGEST_WORD + 1], entry[LONGEST_WORD + 1];
    if (word.length == 0 || word.length > LONGEST_WORD)
        return false;
    const bool is_ascii = !(word.text[0] & 0x80) && !(word.text[word.length - 1] & 0x80);
    for (const char *end; (end = strchr(list, '|')); list = end + 1) {
        if (end - list != word.length)
            continue;
        if (strncasecmp(list, word.text, word.length) == 0)
            return true;
        if (is_ascii || !utf8_is_valid(word))
            continue;
        snprintf(text, sizeof text, "%.*s", word.length, word.text);
        snprintf(entry, sizeof entry, "%.*s", word.length, list);
        if (utf8_compare_any_case(text, entry) == 0)
            return true;
    }
    return false;
}

static bool is_mark(char letter) {
    return letter && strchr(" :.*_-=()[]", letter);
}

static Span without_marks(Span cell) {
    while (cell.length > 0 && is_mark(cell.text[0]))
        cell.text++, cell.length--;
    while (cell.length > 0 && is_mark(cell.text[cell.length - 1]))
        cell.length--;
    return cell;
}

static bool starts_with_one_of(const char *list, Span cell) {
    for (int end = 1; end <= cell.length && end <= LONGEST_WORD; end++)
        if ((end == cell.length || is_mark(cell.text[end])) &&
            is_among(list, (Span){cell.text, end}))
            return true;
    return false;
}

RowLabel row_label(Span cell) {
    cell = without_marks(span_trim(cell));
    if (is_among(totals, cell))
        return LABEL_TOTAL;
    if (is_among(summaries, cell))
        return LABEL_SUMMARY;
    const char *space = memrchr(cell.text, ' ', cell.length);
    if (!space)
        return LABEL_NONE;
    const Span last = {space + 1, (int)(cell.text + cell.length - space - 1)};
    return starts_with_one_of(totals, cell) || is_among(totals, last) ? LABEL_PHRASE : LABEL_NONE;
}

bool is_ruled(Span cell) {
    for (int i = 0; i < cell.length; i++)
        if (!strchr("_-=*~`", cell.text[i]))
            return false;
    return cell.length > 2;
}

// Names have capitals, except in short words such as "of" and "the".
static bool has_common_word(Span cell) {
    for (int i = 0, letters = -1; i < cell.length; i++) {
        const bool is_small = cell.text[i] >= 'a' && cell.text[i] <= 'z';
        letters = cell.text[i] == ' ' ? 0 : is_small && letters >= 0 ? letters + 1 : -1;
        if (letters == 4)
            return true;
    }
    return false;
}

NoteSign note_sign(Span cell) {
    if (cell.length == 0)
        return NOTE_NONE;
    int spaces = 0;
    for (int i = 0; i < cell.length; i++)
        spaces += cell.text[i] == ' ';
    const bool has_colon = memchr(cell.text, ':', cell.length) != NULL;
    const bool is_headed = starts_with_one_of(headings, without_marks(cell));
    const char last = cell.text[cell.length - 1];
    if (is_ruled(cell) || (is_headed && has_colon) || last == ':')
        return NOTE_HEADED;
    const bool is_marked = cell.text[0] == '*' || cell.text[0] == '#' || cell.text[0] == '(' ||
                           memmem(cell.text, cell.length, ": ", 2) ||
                           memmem(cell.text, cell.length, " rows", 5);
    const bool is_sentence = has_common_word(cell) && (last == '.' || spaces > 3);
    if (is_sentence || (spaces > 0 && (is_marked || is_headed)) ||
        memmem(cell.text, cell.length, "：", 3))
        return NOTE_PROSE;
    return is_headed || spaces > 2 || (spaces > 0 && last == '.') ? NOTE_WORDY : NOTE_NONE;
}
