#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include <dlfcn.h>

#include <kiln/io/onnx/file.hpp>

/// Which names can be declared in the global namespace, beside kiln's headers and all that they include.
namespace kiln::detail::from_onnx {

inline constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
    " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype"
    " default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int"
    " long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch template this"
    " thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t"
    " while xor xor_eq ";

/// Namespaces, types and macros that no rule in `is_taken` covers.
inline constexpr std::string_view global_names =
    " boost fmt hwy kiln main nlohmann std ACCESSPERMS ALLPERMS BUFSIZ Byte Bytef CSIGNAL DEFFILEMODE EOF FAR FILE"
    " INFINITY MAXFLOAT NAN NDEBUG NFDBITS NULL NZERO SNAN STDC WEOF alloca atexit compress crc32 crypt deflate errno"
    " fd_set fpclassify inflate isfinite isnormal iszero lconv lerp linux obstack random_data signbit timespec timeval"
    " timex tm uInt uLong uint ulong uncompress unix ushort va_list ";

inline constexpr std::string_view error_numbers =
    " E2BIG EACCES EADV EAGAIN EBADF EBUSY ECHILD ECOMM EDOM EEXIST EFAULT EFBIG EIDRM EINTR EINVAL EIO EISDIR ELOOP"
    " EMFILE ENFILE ENODEV ENOENT ENOMEM ENONET ENOSPC ENOSYS ENXIO EPERM EPIPE EPROTO ERANGE EROFS ESRCH ETIME EXDEV ";

inline bool is_listed(std::string_view list, const std::string& name) { return list.contains(" " + name + " "); }

inline bool is_taken(const std::string& name) {
    const bool is_reserved = name.starts_with('_') || name.contains("__") || name.ends_with("_t");
    const bool looks_like_macro =
        name.contains('_') && std::none_of(name.begin(), name.end(), [](char c) { return c >= 'a' && c <= 'z'; });
    // The C library has thousands of global names, such as `time` and `y1`, and the dynamic linker knows them.
    return is_reserved || looks_like_macro || is_listed(global_names, name) || is_listed(error_numbers, name) ||
           name.starts_with("omp_") || dlsym(RTLD_DEFAULT, name.c_str()) != nullptr;
}

inline void require_type_name(const std::string& name) {
    constexpr std::size_t longest = 100;
    const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
    const auto is_allowed = [&](char c) {
        return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    };
    if (name.empty() || name.size() > longest || is_digit(name[0]) ||
        !std::all_of(name.begin(), name.end(), is_allowed))
        fail("the name {} is not a C++ identifier of up to {} ASCII letters, digits and underscores", quote(name),
             longest);
    if (is_listed(keywords, name)) fail("the name {} is a C++ keyword", quote(name));
    if (is_taken(name))
        fail("the name {} is reserved, or could clash with a macro or a library's name; choose one such as my_net",
             quote(name));
}

}  // namespace kiln::detail::from_onnx
