#include "commands/shared/page.h"

#include "report/plots/canvas.h"
#include "report/style.h"

#include <string.h>

enum { MAX_WARNINGS = 20, MAX_LIST_ITEMS = 20, LONGEST_PATH = 120, LONGEST_COMMAND = 4000 };

static void put_inputs(FILE *out, const Inputs *inputs) {
    const Table *const tables[] = {&inputs->train, &inputs->test};
    fputs("<p class=\"inputs\">", out);
    for (int i = 0; i < LENGTH_OF(tables) && tables[i]->path; i++) {
        fprintf(out, "<span><b>%s</b> <bdi>",
                inputs->has_arms ? "Data"
                : i == 0         ? "Train"
                                 : "Test");
        html_put(out, tables[i]->path, LONGEST_PATH);
        fprintf(out, "</bdi>, %s rows</span>", text_count(tables[i]->rows.total).text);
    }
    if (inputs->margins) {
        fputs("<span><b>Margins</b> <bdi>", out);
        html_put(out, inputs->margins, LONGEST_PATH);
        fputs("</bdi></span>", out);
    }
    fprintf(out, "<span><b>Columns</b> %s</span></p>\n",
            text_count(inputs->encoder.source_count).text);
}

// Plain text and marked spans take turns.
static void put_finding(FILE *out, const Check *check) {
    char mark = 0, span[sizeof check->finding];
    for (const char *at = check->finding; *at; at += *at != 0) {
        const size_t length = strcspn(at, MARK_CODE MARK_NAME);
        snprintf(span, sizeof span, "%.*s", (int)length, at);
        fputs(mark == *MARK_NAME ? "<bdi class=\"name\">" : mark ? "<code>" : "", out);
        html_put(out, span, mark == *MARK_NAME ? LONGEST_NAME : (int)sizeof span);
        fputs(mark == *MARK_NAME ? "</bdi>" : mark ? "</code>" : "", out);
        at += length;
        mark = (char)(mark ? 0 : *at);
    }
}

// Each grade has a sign as well as a colour.
static void put_checks(FILE *out, const Verdict *verdict) {
    static const char *const signs[] = {"i", "✓", "!", "✕"};
    fputs("<ul class=\"checks\">\n", out);
    for (const Check *check = verdict->checks; check < verdict->checks + verdict->count; check++) {
        const ShortText grade = grade_name(check->grade);
        fprintf(out, "<li class=\"%s\"><i role=\"img\" aria-label=\"%s\">%s</i><b>%s</b><span>",
                grade.text, grade.text, signs[check->grade], check->title);
        put_finding(out, check);
        fputs("</span></li>\n", out);
    }
    fputs("</ul>", out);
}

static void put_warnings(FILE *out, const json_t *warnings) {
    const size_t count = json_array_size(warnings);
    if (count == 0)
        return;
    fputs("<section class=\"warnings\"><h2>Warnings</h2><ul>\n", out);
    for (size_t i = 0; i < count && i < MAX_WARNINGS; i++) {
        fputs("<li>", out);
        html_put(out, json_string_value(json_array_get(warnings, i)), 600);
        fputs("</li>\n", out);
    }
    if (count > MAX_WARNINGS)
        fprintf(out, "<li>And %zu more, which <code>--json</code> lists.</li>",
                count - MAX_WARNINGS);
    fputs("</ul></section>\n", out);
}

void page_header(FILE *out, const Run *run, const char *title) {
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "style-src 'unsafe-inline'; img-src data:\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>%s · mmd_dist</title>\n<style>\n%s</style></head><body>\n",
            title, page_style);
    draw_definitions(out);
    fprintf(out, "<main><header><p class=\"kicker\">mmd_dist · %s</p><h1>", title);
    html_put(out, run->verdict.headline, LONGEST_FINDING);
    fputs("</h1>\n", out);
    put_inputs(out, run->inputs);
    fputs("</header>", out);
}

void page_verdict(FILE *out, const Run *run) {
    const Verdict *verdict = &run->verdict;
    fprintf(out, "<div class=\"verdict %s\">", grade_name(verdict->grade).text);
    put_checks(out, verdict);
    fprintf(out, "<p class=\"blind\">%s</p></div>\n", verdict_blind_spot(verdict));
    put_warnings(out, run->warnings);
}

void page_begin(FILE *out, const Run *run, const char *title) {
    page_header(out, run, title);
    page_verdict(out, run);
}

static void put_scalar(FILE *out, const json_t *value) {
    if (json_is_string(value))
        fputs(html_name(json_string_value(value)).text, out);
    else if (json_is_integer(value))
        fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        fprintf(out, "%.6g", json_real_value(value));
    else
        fputs(json_is_true(value) ? "yes" : "no", out);
}

static void put_setting(FILE *out, const char *key, const json_t *value) {
    const size_t count = json_array_size(value);
    fprintf(out, "<div><dt>%s</dt><dd>", html_name(key).text);
    if (!json_is_array(value))
        put_scalar(out, value);
    for (size_t i = 0; i < count && i < MAX_LIST_ITEMS; i++) {
        fputs(i > 0 ? ", " : "", out);
        put_scalar(out, json_array_get(value, i));
    }
    if (count > MAX_LIST_ITEMS)
        fprintf(out, " and %zu more", count - MAX_LIST_ITEMS);
    fputs("</dd></div>\n", out);
}

void page_end(FILE *out, const Run *run) {
    const char *key;
    json_t *value;
    fputs("<section class=\"settings\"><h2>Settings</h2><dl>\n", out);
    json_object_foreach(run->settings, key, value) {
        if (!json_is_null(value))
            put_setting(out, key, value);
    }
    fputs("</dl><pre>", out);
    html_put(out, json_text_at(run->provenance, "command_line"), LONGEST_COMMAND);
    fputs("</pre><footer>Made by mmd_dist " MMD_DIST_VERSION
          ".</footer></section></main></body></html>\n",
          out);
}
