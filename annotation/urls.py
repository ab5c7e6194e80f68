"""The review pages' routes, below a project's URL."""

from django.urls import path

from annotation.views import agreement, candidates, defects, queue, reviews, team

urlpatterns = [
    path("review/", queue.show_review_queue, name="review-queue"),
    path("review/hand/", queue.assign_reviews, name="assign-reviews"),
    path("review/<int:id>/", queue.update_review, name="review"),
    path("review/give-up/", queue.skip_all_blind_tasks, name="skip-blind-tasks"),
    path("review/mine/", reviews.list_my_reviews, name="my-reviews"),
    path("review/team/", team.show_team, name="team"),
    path("review/team/<int:id>/", team.edit_assignment, name="assignment"),
    path("review/settings/", team.edit_review_settings, name="review-settings"),
    path("responses/<int:id>/review/", queue.review_response, name="start-response-review"),
    path("responses/<int:id>/reviews/", reviews.list_response_reviews, name="response-reviews"),
    path("defects/", defects.list_defects, name="defects"),
    path("defects/<int:id>/", defects.update_defect, name="defect"),
    path("agreement/", agreement.show_agreement, name="agreement"),
    path("agreement/<int:id>/", agreement.list_agreement_cases, name="agreement-cases"),
    path("judges/<int:id>/improve/", candidates.create_candidate, name="new-candidate"),
    path("judges/candidates/<int:id>/", candidates.show_candidate, name="candidate"),
]
