#pragma once

#include <type_traits>

namespace kiln::detail {

template <class Signature>
class function_ref;

/// A borrowed callable. It keeps long loops out of templates, and never allocates.
template <class Result, class... Args>
class function_ref<Result(Args...)> {
  public:
    template <class Function>
        requires(!std::is_same_v<Function, function_ref>)
    function_ref(const Function& function)
        : function_(&function), call_([](const void* erased, Args... args) -> Result {
              return (*static_cast<const Function*>(erased))(args...);
          }) {}

    Result operator()(Args... args) const { return call_(function_, args...); }

  private:
    const void* function_;
    Result (*call_)(const void*, Args...);
};

}  // namespace kiln::detail
