#include "commands/shared/image_shape.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

static Shape shape_of(const Table *table) {
    return (Shape){table->image.height, table->image.width, table->image.channels};
}

typedef struct {
    char text[40];
} ShapeText;

static ShapeText text_shape(Shape shape) {
    ShapeText text;
    snprintf(text.text, sizeof text.text, shape.channels > 1 ? "%dx%dx%d" : "%dx%d", shape.height,
             shape.width, shape.channels);
    return text;
}

static Status parse_shape(const char *text, Shape *shape) {
    long sizes[] = {0, 0, 1};
    const char *next = text;
    for (int i = 0; i < LENGTH_OF(sizes) && isdigit((unsigned char)*next); i++) {
        char *end;
        sizes[i] = strtol(next, &end, 10);
        next = end + (i < 2 && tolower((unsigned char)*end) == 'x' && end[1]);
    }
    const double values = (double)sizes[0] * (double)sizes[1] * (double)sizes[2];
    if (*next || values < 1)
        return REFUSE(
            "--image needs HEIGHTxWIDTH or HEIGHTxWIDTHxCHANNELS, such as 28x28, not '%s'", text);
    if (values > TABLE_MAX_COLUMNS)
        return REFUSE(
            "--image %s has more than the %s values that a row may hold; scale the images "
            "down",
            text, text_count(TABLE_MAX_COLUMNS).text);
    *shape = (Shape){(int)sizes[0], (int)sizes[1], (int)sizes[2]};
    return STATUS_OK;
}

static bool holds_other_images(const Table *table, Shape image) {
    const Shape own = shape_of(table);
    return own.height > 0 && (own.height != image.height || own.width != image.width ||
                              own.channels != image.channels);
}

// n × C × H × W, as PyTorch stores colour images, would be read as C lines with W channels.
static bool has_channels_first(Shape shape) {
    return shape.height <= 4 && shape.channels > 4 && shape.width > 4;
}

Status image_shape_choose(const char *given, const Inputs *inputs, Shape *image) {
    const Table *const tables[] = {&inputs->train, &inputs->test};
    const Table *first = tables[inputs->train.image.height == 0];
    *image = shape_of(first);
    if (given)
        TRY(parse_shape(given, image));
    for (int i = 0; i < LENGTH_OF(tables); i++)
        if (holds_other_images(tables[i], *image))
            return REFUSE("%s holds images of %s, but %s %s; %s", tables[i]->path,
                          text_shape(shape_of(tables[i])).text,
                          given ? "--image says" : "the training images are",
                          text_shape(*image).text,
                          given ? "leave --image out" : "bring both to one shape");
    if (!given && has_channels_first(*image))
        return REFUSE("%s holds images of %s, which seem to have their channels first; move them "
                      "last with numpy.moveaxis(images, 1, -1), or confirm with --image %s",
                      first->path, text_shape(*image).text, text_shape(*image).text);
    return STATUS_OK;
}

Status image_shape_check_features(Shape image, const Inputs *inputs) {
    const int features = inputs->encoder.feature_count;
    if (features == shape_size(image))
        return STATUS_OK;
    return REFUSE("an image of %s has %s values, but %s gives %s feature columns; %s",
                  text_shape(image).text, text_count(shape_size(image)).text, inputs->train.path,
                  text_count(features).text,
                  inputs->train.image.height > 0
                      ? "use every pixel, and give --target a file or dataset of labels"
                      : "correct --image, or name what is not a pixel in --target, --id or --drop");
}

Status image_shape_check_model(const Table *table, const Model *model) {
    const Shape input = model->spec.input, own = shape_of(table);
    if (model->members > 0 && model->spec.layers[0].kind != LAYER_DENSE &&
        holds_other_images(table, input))
        return REFUSE("%s holds images of %s, but the model was trained on %s; bring them to that "
                      "shape",
                      table->path, text_shape(own).text, text_shape(input).text);
    if (model->layout.encoder->purpose == ENCODE_PIXELS && own.height > 0 &&
        table->column_count != model->layout.width)
        return REFUSE("%s holds images of %s values, but the model was trained on %s; bring them "
                      "to its shape",
                      table->path, text_count(table->column_count).text,
                      text_count(model->layout.width).text);
    return STATUS_OK;
}
