// Runs a generated pipeline for `hlive gen`, which compiles this file against the user's Halide.
// Usage: runner [--describe | --check | --repeat | --sample | --save FILE] [--size WxH...] [INPUT=VALUE ...]
#include "HalideBuffer.h"
#include "halide_image_io.h"

#include <chrono>
#include <cmath>
#include <ctime>
#include <fstream>
#include <iostream>
#include <numeric>
#include <sstream>
#include <unistd.h>

// The linker makes these the pipeline's own NAME_argv and NAME_metadata.
extern "C" int hlive_pipeline_argv(void **arguments);
extern "C" const halide_filter_metadata_t *hlive_pipeline_metadata();

namespace {

using Buffer = Halide::Runtime::Buffer<>;
using Shape = std::vector<halide_dimension_t>;

struct Argument {
    const halide_filter_argument_t *info;
    std::string given;
    halide_scalar_value_t scalar{};
    Buffer picture, buffer;

    bool is_scalar() const {
        return info->kind == halide_argument_kind_input_scalar;
    }
    bool is_output() const {
        return info->kind == halide_argument_kind_output_buffer;
    }
    // 0 for the min and 1 for the extent.
    const int64_t *estimate(int dim, int which) const {
        return info->buffer_estimates ? info->buffer_estimates[2 * dim + which] : nullptr;
    }
};

struct Request {
    std::vector<Argument> arguments;
    std::vector<int> size;
    std::string mode, file;
};

[[noreturn]] void fail(const std::string &message, int status = 1) {
    std::cerr << "hlive: " << message << '\n';
    exit(status);
}

std::string type_text(halide_type_t type) {
    static const char *const codes[] = {"int", "uint", "float", "handle", "bfloat"};
    return type.bits == 1 ? "bool" : codes[type.code] + std::to_string(type.bits);
}

// Calls `use` with the address as a pointer to its C type.
template <typename Use>
void with_type(halide_type_t type, void *at, const Use &use) {
    bool is_signed = type.code == halide_type_int;
    if (type.code == halide_type_float && type.bits >= 32)
        type.bits == 32 ? use(static_cast<float *>(at)) : use(static_cast<double *>(at));
    else if (!is_signed && type.code != halide_type_uint)
        fail("gen cannot make values of the type " + type_text(type));
    else if (type.bits == 1)
        use(static_cast<bool *>(at));
    else if (type.bits == 8)
        is_signed ? use(static_cast<int8_t *>(at)) : use(static_cast<uint8_t *>(at));
    else if (type.bits == 16)
        is_signed ? use(static_cast<int16_t *>(at)) : use(static_cast<uint16_t *>(at));
    else if (type.bits == 32)
        is_signed ? use(static_cast<int32_t *>(at)) : use(static_cast<uint32_t *>(at));
    else
        is_signed ? use(static_cast<int64_t *>(at)) : use(static_cast<uint64_t *>(at));
}

// A long double holds every 64-bit integer.
long double get(halide_type_t type, const void *at) {
    long double number = 0;
    with_type(type, const_cast<void *>(at), [&](auto *value) { number = *value; });
    return number;
}

void set(halide_type_t type, void *at, long double number) {
    with_type(type, at, [&](auto *value) { *value = static_cast<std::decay_t<decltype(*value)>>(number); });
}

// The value of white in a picture of the type.
long double white(halide_type_t type) {
    return type.code == halide_type_float ? 1 : std::ldexp(1.0L, type.bits - (type.code == halide_type_int)) - 1;
}

bool parse_number(const std::string &text, halide_type_t type, long double &number) {
    char *end = nullptr;
    number = text == "true" ? 1 : text == "false" ? 0 : strtold(text.c_str(), &end);
    if (end && (*end || end == text.c_str()))
        return false;
    long double least = type.code == halide_type_int ? -white(type) - 1 : 0;
    if (type.code != halide_type_float && !(number == std::floor(number) && number >= least && number <= white(type)))
        fail("'" + text + "' is no " + type_text(type), 2);
    return true;
}

void give(Request &request, const std::string &word) {
    std::string name = word.substr(0, word.find('=')), inputs;
    for (Argument &argument : request.arguments) {
        if (!argument.is_output() && name == argument.info->name) {
            argument.given = word.substr(name.size() + 1);
            return;
        }
        inputs += argument.is_output() ? "" : std::string(" ") + argument.info->name;
    }
    fail("the generator has no parameter or input '" + name + "'; --describe lists them. Its inputs are:" + inputs, 2);
}

Request read_request(int argc, char **argv) {
    Request request;
    const halide_filter_metadata_t *metadata = hlive_pipeline_metadata();
    for (int i = 0; i < metadata->num_arguments; i++)
        request.arguments.push_back({&metadata->arguments[i]});
    for (int i = 1; i < argc; i++) {
        std::string word = argv[i];
        if (word == "--describe" || word == "--check" || word == "--repeat" || word == "--sample") {
            request.mode = word;
        } else if (word == "--save") {
            request.file = argv[++i];
        } else if (word == "--size") {
            std::istringstream extents(argv[++i]);
            for (std::string extent; std::getline(extents, extent, 'x');)
                request.size.push_back(std::stoi(extent));
        } else {
            give(request, word);
        }
    }
    return request;
}

void describe(const Argument &argument) {
    const halide_filter_argument_t &info = *argument.info;
    std::cout << "  " << info.name << ": " << type_text(info.type);
    if (!argument.is_scalar())
        std::cout << ", " << info.dimensions << "-D buffer";
    bool estimated = false;
    for (int d = 0; d < info.dimensions; d++)
        estimated = estimated || argument.estimate(d, 1);
    for (int d = 0; d < info.dimensions && estimated; d++)
        std::cout << (d ? "x" : ", estimate ")
                  << (argument.estimate(d, 1) ? std::to_string(*argument.estimate(d, 1)) : "?");
    const std::pair<const char *, const halide_scalar_value_t *> values[] = {{"default", info.scalar_def},
                                                                             {"min", info.scalar_min},
                                                                             {"max", info.scalar_max},
                                                                             {"estimate", info.scalar_estimate}};
    for (const auto &[label, value] : values)
        if (value && info.type.code != halide_type_handle)
            std::cout << ", " << label << ' ' << get(info.type, value);
    std::cout << '\n';
}

std::string load_failure;

bool remember_failure(bool ok, const char *message) {
    if (!ok)
        load_failure = std::string(message, strcspn(message, "\n"));
    return ok;
}

void read_input(Argument &argument) {
    const halide_filter_argument_t &info = *argument.info;
    long double number = 0;
    if (argument.given.empty()) {
        const halide_scalar_value_t *value = info.scalar_estimate ? info.scalar_estimate : info.scalar_def;
        if (value)
            argument.scalar = *value;
        else if (argument.is_scalar() && info.type.code != halide_type_handle)
            fail(std::string("the input ") + info.name + " has no estimate or default: give " + info.name + "=VALUE",
                 2);
    } else if (parse_number(argument.given, info.type, number)) {
        set(info.type, &argument.scalar, number);
    } else if (argument.is_scalar()) {
        fail(std::string("the input ") + info.name + " takes a number, not '" + argument.given + "'", 2);
    } else if (!Halide::Tools::load<Buffer, remember_failure>(argument.given, &argument.picture)) {
        bool readable = access(argument.given.c_str(), R_OK) == 0;
        fail("cannot read the picture " + argument.given + ": " + (readable ? load_failure : strerror(errno)));
    }
}

// Sizes come from --size, then a picture, then the estimates. `like` is the first picture, for buffers with none.
Shape propose(const Argument &argument, const Request &request, const Buffer *like) {
    const Buffer *picture = argument.picture.data() ? &argument.picture : argument.is_output() ? like : nullptr;
    Shape shape;
    for (int d = 0, stride = 1; d < argument.info->dimensions; stride *= shape[d++].extent) {
        const int64_t *min = argument.estimate(d, 0), *extent = argument.estimate(d, 1);
        bool pictured = picture && d < picture->dimensions(), is_size = d < int(request.size.size());
        if (is_size && (pictured || argument.is_output() || !extent))
            shape.emplace_back(0, request.size[d], stride);
        else if (pictured && (d < 2 || !extent))
            shape.emplace_back(0, picture->dim(d).extent(), stride);
        else if (extent)
            shape.emplace_back(min ? int(*min) : 0, int(*extent), stride);
        else if (like && d < like->dimensions())
            shape.emplace_back(0, like->dim(d).extent(), stride);
        else if (d >= 2 || !argument.is_output())
            shape.emplace_back(0, d == 2 ? 3 : 1, stride);
        else
            fail(std::string("the output ") + argument.info->name + " has no estimates: give --size WxH or a picture",
                 2);
    }
    return shape;
}

void call(std::vector<Argument> &arguments) {
    std::vector<void *> addresses;
    addresses.reserve(arguments.size());
    for (Argument &argument : arguments)
        addresses.push_back(argument.is_scalar() ? static_cast<void *>(&argument.scalar)
                                                 : argument.buffer.raw_buffer());
    if (hlive_pipeline_argv(addresses.data()) != 0)
        exit(1);
}

// Allocates what a bounds query asked for, in the order of the strides that it gave.
Buffer allocate(const Buffer &asked) {
    std::vector<int> order(asked.dimensions()), extents, mins;
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return asked.dim(a).stride() < asked.dim(b).stride(); });
    for (int d = 0; d < asked.dimensions(); d++) {
        extents.push_back(asked.dim(d).extent());
        mins.push_back(asked.dim(d).min());
    }
    Buffer buffer(asked.type(), extents, order);
    buffer.set_min(mins);
    return buffer;
}

// A picture is scaled to the proposed shape, and its edges are repeated as far as the pipeline reads.
long double sample(const Argument &argument, const Shape &proposed, const int *position) {
    const Buffer &picture = argument.picture;
    std::vector<int> from(picture.dimensions());
    for (int d = 0; d < std::min(picture.dimensions(), int(proposed.size())); d++) {
        int64_t extent = picture.dim(d).extent(), at = d < 2 ? position[d] * extent / proposed[d].extent : position[d];
        from[d] = int(std::clamp<int64_t>(at, 0, extent - 1));
    }
    long double value = get(picture.type(), picture.raw_buffer()->address_of(from.data()));
    value *= white(argument.info->type) / white(picture.type());
    return argument.info->type.code == halide_type_float
               ? value
               : std::round(std::clamp(value, 0.0L, white(argument.info->type)));
}

// With nothing given it is noise, the same at every run so that two schedules can be compared.
void fill(Argument &argument, const Shape &proposed) {
    halide_type_t type = argument.info->type;
    long double top = type.code == halide_type_float ? 1 : std::min(white(type), 255.0L) + 1;
    argument.buffer.for_each_element([&](const int *position) {
        uint64_t noise = 0;
        for (int d = 0; d < argument.buffer.dimensions(); d++)
            noise = (noise ^ noise >> 29 ^ uint32_t(position[d])) * 0x9e3779b97f4a7c15U + 1;
        noise = (noise ^ noise >> 32) * 0x9e3779b97f4a7c15U;
        set(type, argument.buffer.raw_buffer()->address_of(position),
            argument.picture.data()  ? sample(argument, proposed, position)
            : argument.given.empty() ? top * std::ldexp(static_cast<long double>(noise >> 40), -24)
                                     : get(type, &argument.scalar));
    });
}

void prepare(Request &request) {
    const Buffer *like = nullptr;
    for (Argument &argument : request.arguments) {
        if (!argument.is_output())
            read_input(argument);
        like = !like && argument.picture.data() ? &argument.picture : like;
    }
    std::vector<Shape> shapes;
    for (Argument &argument : request.arguments) {
        shapes.push_back(propose(argument, request, like));
        if (!argument.is_scalar())
            argument.buffer = Buffer(argument.info->type, nullptr, shapes.back());
    }
    call(request.arguments); // Buffers with no memory make it a bounds query.
    for (size_t i = 0; i < shapes.size(); i++) {
        Argument &argument = request.arguments[i];
        if (!argument.is_scalar())
            argument.buffer = allocate(argument.buffer);
        if (!argument.is_scalar() && !argument.is_output())
            fill(argument, shapes[i]);
        if (!argument.is_scalar())
            argument.buffer.set_host_dirty(!argument.is_output());
    }
}

// Uses that much of the processors' time. The limits are for pipelines that take microseconds, or seconds.
void repeat(Request &request, double seconds, int least_runs) {
    auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    std::clock_t enough = std::clock() + std::clock_t(seconds * CLOCKS_PER_SEC);
    for (int runs = 0; runs < 100000 && (runs < least_runs || std::clock() < enough); runs++) {
        if (runs >= 2 && std::chrono::steady_clock::now() > limit)
            break;
        call(request.arguments);
    }
}

// For `gen --tune`, as shim/trial/saved_call.c reads it.
void save(Request &request) {
    std::ofstream file(request.file, std::ios::binary);
    auto write = [&](const void *bytes, size_t size) {
        file.write(static_cast<const char *>(bytes), std::streamsize(size));
    };
    for (Argument &argument : request.arguments) {
        if (argument.is_scalar()) {
            write(&argument.scalar, sizeof(uint64_t));
            continue;
        }
        uint64_t size = argument.buffer.size_in_bytes();
        if (argument.is_output())
            memset(argument.buffer.data(), 0, size);
        write(argument.buffer.raw_buffer()->dim, sizeof(halide_dimension_t) * argument.buffer.dimensions());
        write(&size, sizeof size);
        write(argument.buffer.data(), size);
    }
    if (!file.flush())
        fail("cannot write the inputs to " + request.file + ": " + strerror(errno));
}

} // namespace

int main(int argc, char **argv) try {
    halide_set_error_handler(
        [](void *, const char *message) { std::cerr << "hlive: the pipeline failed: " << message << '\n'; });
    Request request = read_request(argc, argv);
    if (request.mode == "--describe") {
        for (bool outputs : {false, true}) {
            std::cout << (outputs ? "Outputs:\n" : "Inputs:\n");
            for (const Argument &argument : request.arguments)
                if (argument.is_output() == outputs)
                    describe(argument);
        }
        return 0;
    }
    if (request.mode == "--check" || !request.file.empty())
        halide_set_custom_print([](void *, const char *) {}); // The run that is watched will print the same.
    prepare(request);
    if (!request.file.empty())
        save(request);
    halide_profiler_reset();        // Or the bounds query would count as a run.
    if (request.mode == "--sample") // Enough for shares to within a few points, and for a median.
        repeat(request, 1, 10);
    else if (request.mode == "--repeat") // For a trace, which is not to be kept waiting.
        repeat(request, 0.3, 2);
    else
        call(request.arguments);
    return 0;
} catch (const std::exception &error) {
    std::cerr << "hlive: " << error.what() << '\n';
    return 1;
}
