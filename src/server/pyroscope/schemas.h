#pragma once

#include <array>

#include "server/proto/schema.h"

// The messages of push.v1 and querier.v1, as far as they are read or written here.
namespace pilotlight::pyroscope::schema {

using enum proto::Type;
using proto::Enum;
using proto::Many;
using proto::One;

inline constexpr std::array<proto::Field, 0> kEmpty{};
inline constexpr std::array kLabelPair{One(1, "name", kString), One(2, "value", kString)};
inline constexpr std::array kLabels{Many(1, "labels", kLabelPair)};

// push.v1

inline constexpr std::array kRawSample{One(1, "raw_profile", kBytes), One(2, "ID", kString)};
inline constexpr std::array kRawSeries{Many(1, "labels", kLabelPair),
                                       Many(2, "samples", kRawSample)};
inline constexpr std::array kPushRequest{Many(1, "series", kRawSeries)};

// pprof

inline constexpr std::array kValueType{One(1, "type", kInt64), One(2, "unit", kInt64)};
inline constexpr std::array kPprofLabel{One(1, "key", kInt64), One(2, "str", kInt64),
                                        One(3, "num", kInt64), One(4, "num_unit", kInt64)};
inline constexpr std::array kPprofSample{Many(1, "location_id", kUint64), Many(2, "value", kInt64),
                                         Many(3, "label", kPprofLabel)};
inline constexpr std::array kPprofMapping{One(1, "id", kUint64),
                                          One(2, "memory_start", kUint64),
                                          One(3, "memory_limit", kUint64),
                                          One(4, "file_offset", kUint64),
                                          One(5, "filename", kInt64),
                                          One(6, "build_id", kInt64),
                                          One(7, "has_functions", kBool),
                                          One(8, "has_filenames", kBool),
                                          One(9, "has_line_numbers", kBool),
                                          One(10, "has_inline_frames", kBool)};
inline constexpr std::array kPprofLine{One(1, "function_id", kUint64), One(2, "line", kInt64)};
inline constexpr std::array kPprofLocation{One(1, "id", kUint64), One(2, "mapping_id", kUint64),
                                           One(3, "address", kUint64), Many(4, "line", kPprofLine)};
inline constexpr std::array kPprofFunction{
    One(1, "id", kUint64), One(2, "name", kInt64), One(3, "system_name", kInt64),
    One(4, "filename", kInt64), One(5, "start_line", kInt64)};
inline constexpr std::array kPprof{
    Many(1, "sample_type", kValueType),  Many(2, "sample", kPprofSample),
    Many(3, "mapping", kPprofMapping),   Many(4, "location", kPprofLocation),
    Many(5, "function", kPprofFunction), Many(6, "string_table", kString),
    One(9, "time_nanos", kInt64),        One(10, "duration_nanos", kInt64),
    One(11, "period_type", kValueType),  One(12, "period", kInt64),
    Many(13, "comment", kInt64),         One(14, "default_sample_type", kInt64)};

// querier.v1: types and labels

inline constexpr std::array kProfileTypesRequest{One(1, "start", kInt64), One(2, "end", kInt64)};
inline constexpr std::array kProfileType{
    One(1, "ID", kString),          One(2, "name", kString),        One(4, "sample_type", kString),
    One(5, "sample_unit", kString), One(6, "period_type", kString), One(7, "period_unit", kString)};
inline constexpr std::array kProfileTypesResponse{Many(1, "profile_types", kProfileType)};
inline constexpr std::array kLabelNamesRequest{Many(1, "matchers", kString),
                                               One(2, "start", kInt64), One(3, "end", kInt64)};
inline constexpr std::array kLabelValuesRequest{One(1, "name", kString),
                                                Many(2, "matchers", kString),
                                                One(3, "start", kInt64), One(4, "end", kInt64)};
inline constexpr std::array kNamesResponse{Many(1, "names", kString)};
inline constexpr std::array kSeriesRequest{Many(1, "matchers", kString),
                                           Many(2, "label_names", kString), One(3, "start", kInt64),
                                           One(4, "end", kInt64)};
inline constexpr std::array kSeriesResponse{Many(2, "labels_set", kLabels)};
inline constexpr std::array kStatsResponse{One(1, "data_ingested", kBool),
                                           One(2, "oldest_profile_time", kInt64),
                                           One(3, "newest_profile_time", kInt64)};

// querier.v1: stacks

enum Format { kUnspecifiedFormat, kFlameGraphFormat, kTreeFormat, kDotFormat, kPprofFormat };
inline constexpr auto kFormats = std::to_array<std::string_view>(
    {"PROFILE_FORMAT_UNSPECIFIED", "PROFILE_FORMAT_FLAMEGRAPH", "PROFILE_FORMAT_TREE",
     "PROFILE_FORMAT_DOT", "PROFILE_FORMAT_PPROF"});

inline constexpr std::array kCallSite{One(1, "name", kString)};
inline constexpr std::array kGoPgo{One(1, "keep_locations", kInt64),
                                   One(2, "aggregate_callees", kBool)};
inline constexpr std::array kStackSelector{Many(1, "call_site", kCallSite),
                                           One(2, "go_pgo", kGoPgo)};
inline constexpr std::array kStacktracesRequest{One(1, "profile_typeID", kString),
                                                One(2, "label_selector", kString),
                                                One(3, "start", kInt64),
                                                One(4, "end", kInt64),
                                                One(5, "max_nodes", kInt64),
                                                Enum(6, "format", kFormats),
                                                One(7, "stack_trace_selector", kStackSelector),
                                                Many(8, "profile_id_selector", kString),
                                                Many(10, "trace_id_selector", kString),
                                                Many(11, "span_selector", kString)};
inline constexpr std::array kSpanProfileRequest{One(1, "profile_typeID", kString),
                                                One(2, "label_selector", kString),
                                                Many(3, "span_selector", kString),
                                                One(4, "start", kInt64),
                                                One(5, "end", kInt64),
                                                One(6, "max_nodes", kInt64),
                                                Enum(7, "format", kFormats)};
inline constexpr std::array kMergeProfileRequest{One(1, "profile_typeID", kString),
                                                 One(2, "label_selector", kString),
                                                 One(3, "start", kInt64),
                                                 One(4, "end", kInt64),
                                                 One(6, "stack_trace_selector", kStackSelector),
                                                 Many(7, "profile_id_selector", kString),
                                                 Many(8, "trace_id_selector", kString)};
inline constexpr std::array kDiffRequest{One(1, "left", kStacktracesRequest),
                                         One(2, "right", kStacktracesRequest)};

inline constexpr std::array kLevel{Many(1, "values", kInt64)};
// The ticks are only in a diff.
inline constexpr std::array kFlameGraph{Many(1, "names", kString),   Many(2, "levels", kLevel),
                                        One(3, "total", kInt64),     One(4, "max_self", kInt64),
                                        One(5, "leftTicks", kInt64), One(6, "rightTicks", kInt64)};
inline constexpr std::array kPprofHolder{One(1, "profile", kPprof)};
inline constexpr std::array kFlameGraphResponse{One(1, "flamegraph", kFlameGraph),
                                                One(5, "pprof", kPprofHolder)};

// querier.v1: time

inline constexpr std::int64_t kAverage = 1;
inline constexpr auto kAggregations = std::to_array<std::string_view>(
    {"TIME_SERIES_AGGREGATION_TYPE_SUM", "TIME_SERIES_AGGREGATION_TYPE_AVERAGE"});
inline constexpr std::int64_t kSpanExemplars = 3;
inline constexpr auto kExemplarTypes =
    std::to_array<std::string_view>({"EXEMPLAR_TYPE_UNSPECIFIED", "EXEMPLAR_TYPE_NONE",
                                     "EXEMPLAR_TYPE_INDIVIDUAL", "EXEMPLAR_TYPE_SPAN"});
inline constexpr std::int64_t kSpanHeatmap = 2;
inline constexpr auto kHeatmapTypes = std::to_array<std::string_view>(
    {"HEATMAP_QUERY_TYPE_UNSPECIFIED", "HEATMAP_QUERY_TYPE_INDIVIDUAL", "HEATMAP_QUERY_TYPE_SPAN"});

inline constexpr std::array kSelectSeriesRequest{One(1, "profile_typeID", kString),
                                                 One(2, "label_selector", kString),
                                                 One(3, "start", kInt64),
                                                 One(4, "end", kInt64),
                                                 Many(5, "group_by", kString),
                                                 One(6, "step", kDouble),
                                                 Enum(7, "aggregation", kAggregations),
                                                 One(8, "stack_trace_selector", kStackSelector),
                                                 One(9, "limit", kInt64),
                                                 Enum(10, "exemplar_type", kExemplarTypes)};
inline constexpr std::array kExemplar{One(1, "timestamp", kInt64), One(3, "span_id", kString),
                                      One(4, "value", kInt64), One(6, "trace_id", kString)};
inline constexpr std::array kPoint{One(1, "value", kDouble), One(2, "timestamp", kInt64),
                                   Many(4, "exemplars", kExemplar)};
inline constexpr std::array kSeries{Many(1, "labels", kLabelPair), Many(2, "points", kPoint)};
inline constexpr std::array kSelectSeriesResponse{Many(1, "series", kSeries)};

inline constexpr std::array kHeatmapRequest{One(1, "profile_typeID", kString),
                                            One(2, "label_selector", kString),
                                            One(3, "start", kInt64),
                                            One(4, "end", kInt64),
                                            One(5, "step", kDouble),
                                            Many(6, "group_by", kString),
                                            Enum(7, "query_type", kHeatmapTypes),
                                            Enum(8, "exemplar_type", kExemplarTypes),
                                            One(9, "limit", kInt64)};
inline constexpr std::array kHeatmapSlot{One(1, "timestamp", kInt64), Many(2, "y_min", kDouble),
                                         Many(3, "counts", kInt32),
                                         Many(4, "exemplars", kExemplar)};
inline constexpr std::array kHeatmapSeries{Many(1, "labels", kLabelPair),
                                           Many(2, "slots", kHeatmapSlot)};
inline constexpr std::array kHeatmapResponse{Many(1, "series", kHeatmapSeries)};

}  // namespace pilotlight::pyroscope::schema
