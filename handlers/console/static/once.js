// The second click of a double click would act on whatever the next page has under the pointer.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button, .button")) event.preventDefault();
});
