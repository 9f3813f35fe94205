// PHI_FOR_EACH_TYPE(X, a, b, types...) expands to X(a, b, type) for each of up to 15 types.
//
// Internal header: its names are not part of the API.
#pragma once

#define PHI_EACH_1(X, a, b, T) X(a, b, T)
#define PHI_EACH_2(X, a, b, T, ...) X(a, b, T) PHI_EACH_1(X, a, b, __VA_ARGS__)
#define PHI_EACH_3(X, a, b, T, ...) X(a, b, T) PHI_EACH_2(X, a, b, __VA_ARGS__)
#define PHI_EACH_4(X, a, b, T, ...) X(a, b, T) PHI_EACH_3(X, a, b, __VA_ARGS__)
#define PHI_EACH_5(X, a, b, T, ...) X(a, b, T) PHI_EACH_4(X, a, b, __VA_ARGS__)
#define PHI_EACH_6(X, a, b, T, ...) X(a, b, T) PHI_EACH_5(X, a, b, __VA_ARGS__)
#define PHI_EACH_7(X, a, b, T, ...) X(a, b, T) PHI_EACH_6(X, a, b, __VA_ARGS__)
#define PHI_EACH_8(X, a, b, T, ...) X(a, b, T) PHI_EACH_7(X, a, b, __VA_ARGS__)
#define PHI_EACH_9(X, a, b, T, ...) X(a, b, T) PHI_EACH_8(X, a, b, __VA_ARGS__)
#define PHI_EACH_10(X, a, b, T, ...) X(a, b, T) PHI_EACH_9(X, a, b, __VA_ARGS__)
#define PHI_EACH_11(X, a, b, T, ...) X(a, b, T) PHI_EACH_10(X, a, b, __VA_ARGS__)
#define PHI_EACH_12(X, a, b, T, ...) X(a, b, T) PHI_EACH_11(X, a, b, __VA_ARGS__)
#define PHI_EACH_13(X, a, b, T, ...) X(a, b, T) PHI_EACH_12(X, a, b, __VA_ARGS__)
#define PHI_EACH_14(X, a, b, T, ...) X(a, b, T) PHI_EACH_13(X, a, b, __VA_ARGS__)
#define PHI_EACH_15(X, a, b, T, ...) X(a, b, T) PHI_EACH_14(X, a, b, __VA_ARGS__)
#define PHI_SIXTEENTH(_1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, name, ...) \
  name

#define PHI_FOR_EACH_TYPE(X, a, b, ...)                                                       \
  PHI_SIXTEENTH(__VA_ARGS__, PHI_EACH_15, PHI_EACH_14, PHI_EACH_13, PHI_EACH_12, PHI_EACH_11, \
                PHI_EACH_10, PHI_EACH_9, PHI_EACH_8, PHI_EACH_7, PHI_EACH_6, PHI_EACH_5,      \
                PHI_EACH_4, PHI_EACH_3, PHI_EACH_2, PHI_EACH_1, )(X, a, b, __VA_ARGS__)
